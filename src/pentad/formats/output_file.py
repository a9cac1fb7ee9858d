"""Write a file whole, or not at all."""

import gzip
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from pentad.model.errors import InputError


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` only once it is complete. `.gz` is compressed."""
    if path.is_dir() or not path.absolute().parent.is_dir():
        raise InputError(f"{path} cannot be written. Name a file in a folder that exists.")
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    if target.exists():
        with target.open("rb") as old:
            if old.read(15) == b"SQLite format 3":
                raise InputError(f"{path} is a database, and would be lost. Name another file.")
    partial = target.with_name(f".pentad-{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                partial.chmod(target.stat().st_mode)
            if path.suffix == ".gz":
                with gzip.GzipFile(path.name, "wb", 6, stream) as packed:
                    yield cast("IO[bytes]", packed)
            else:
                yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(f"{path} was not written: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)
