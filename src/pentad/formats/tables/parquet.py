"""The rows of a Parquet file, in JSON's types."""

import io
import math
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from pentad.formats.input_file import InputFile
from pentad.formats.tables.rows import Row
from pentad.model.errors import InputError

_ROWS_AT_ONCE = 16  # a dictionary's one long value can stand in every row


def is_parquet(file: InputFile) -> bool:
    return file.head.startswith(b"PAR1\x15") or (file.head[:4] == b"PAR1" and b"\0" in file.head)


def parquet_rows(file: InputFile) -> Iterator[Row]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{file.name} is Parquet, which needs an extra: pip install 'pentad[parquet]'."
        ) from None
    number = size = 0
    try:
        source = io.BytesIO(file.content()) if file.is_gzip else file.path
        with pyarrow.parquet.ParquetFile(source) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            file.check_unpacked(sum(group.total_byte_size for group in groups))
            for batch in table.iter_batches(_ROWS_AT_ONCE, use_threads=False):
                file.check_held(batch.nbytes)
                file.check_unpacked(size := size + batch.nbytes)
                for row in batch.to_pylist(maps_as_pydicts="strict"):
                    row.pop("__index_level_0__", None)  # pandas's numbering
                    number += 1
                    yield f"{file.name}, row {number}", _plain(row)
    except (pyarrow.ArrowException, OSError, ValueError, KeyError, OverflowError) as error:
        raise InputError(
            f"{file.name} is Parquet that is cut off or damaged ({error}). Copy it again."
        ) from None


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            return f"[{len(value):,} bytes]"
    return value if value is None or isinstance(value, str | int) else str(value)
