"""The rows of CSV or TSV, with any of the usual separators and encodings."""

import csv
import io
import re
import unicodedata
from collections import Counter
from itertools import islice

from pentad.formats.input_file import InputFile
from pentad.formats.tables.rows import (
    HEADER_WITHIN,
    IsKnown,
    Row,
    check_cells,
    find_header,
    n_filled,
    n_known,
    table_rows,
)
from pentad.model.errors import InputError
from pentad.model.settings import MIB

_SEPARATORS = ",\t;|"
# Split by a wrong separator, JSON in a quoted cell would fall into names that look like a header.
_QUOTED = re.compile(r'(?<![^,\t;|\r\n])"(?:[^"]|"")*+(?:"|\Z)')
_BREAKS = re.compile(r"[,\t;|\r\n]")
_ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]
_JSON_BELOW_A_REMARK = re.compile(r"""(?:(?:#|//|```).*\n\s*)+(?:\[\s*)?\{\s*["']""")

csv.field_size_limit(2**31 - 1)  # the file's own limit bounds a cell


def decoded(data: bytes) -> str | None:
    """None for bytes that are not text."""
    import charset_normalizer

    # Agents write odd characters, so no reading is ruled out for them.
    readings = charset_normalizer.from_bytes(
        data, cp_isolation=_ENCODINGS, threshold=1000, preemptive_behaviour=False
    )
    # Not `best()`, which goes by how tidy a reading looks, and so makes "â‚¬5" of UTF-8's "€5".
    best = min(readings, key=lambda one: "utf_8" not in one.could_be_from_charset, default=None)
    return None if best is None else str(best).lstrip("\ufeff")


def text_rows(file: InputFile, is_known: IsKnown) -> list[Row]:
    text = decoded(file.content())
    if text is None or "\0" * 16 in text[:1000]:  # the padding of an archive
        raise InputError(
            f"{file.name} is not text, or any format that pentad knows (see docs/formats.md)."
        )
    if _JSON_BELOW_A_REMARK.match(text[:1000]):
        raise InputError(f"{file.name}, line 1: JSON has no comments or ``` fences. Remove them.")
    opening = text[: 1 << 18]
    outline = _QUOTED.sub(lambda cell: _BREAKS.sub("_", cell[0]), opening)
    separator = max(_SEPARATORS, key=lambda one: _fit(_top(outline, one), is_known))
    top = _top(opening, separator)
    header = top[find_header(top, is_known)] if top else []
    padded = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    _check_extent(text, separator, file.name)
    rows = _split(text, separator, padded, file.name)
    for row in rows if "'" in text else ():  # undo the guard that an export puts on such a cell
        row[:] = (cell[1:] if cell[:1] == "'" and starts_as_formula(cell) else cell for cell in row)
    return table_rows(enumerate(rows, 1), file.name, is_known)


def starts_as_formula(text: str) -> bool:
    """Whatever apostrophes lead, so that one can be added on writing and dropped on reading."""
    text = text.lstrip("'")
    start = unicodedata.normalize("NFKC", text.lstrip()[:1])
    return start in ("=", "+", "-", "@") or text[:1] in ("\t", "\r")


def _top(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
    return list(islice(filter(n_filled, rows), HEADER_WITHIN))


def _fit(top: list[list[str]], is_known: IsKnown) -> tuple[int, int]:
    """How many known names a separator sets free, and how many rows it cuts alike."""
    known = max((n_known(row, is_known) for row in top), default=0)
    if known == 1 and len(top[0]) == 1 and is_known(top[0][0]):
        return known, 0  # a table of one column, whatever its cells hold
    widths = Counter(len(row) for row in top if len(row) > 1)
    return known, max(widths.values(), default=0)


def _check_extent(text: str, separator: str, name: str) -> None:
    """Count the cells before they are made, when each takes many times its length in memory."""
    cells = quotes = 0
    for start in range(0, len(text), MIB):
        pieces = text[start : start + MIB].split('"')
        unquoted = "".join(pieces[quotes % 2 :: 2])
        quotes += len(pieces) - 1
        cells += unquoted.count(separator) + max(map(unquoted.count, "\r\n"))
        check_cells(cells, name)


def _split(text: str, separator: str, padded: bool, name: str) -> list[list[str]]:
    rows: list[list[str]] = []
    lines = io.StringIO(text, newline="")
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=padded, strict=True):
            rows.append(row)
    except csv.Error:
        # Tab-separated files are often written with no quoting, and a quote there is just text.
        lines.seek(0)
        unquoted = list(csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
        if separator == "\t" and len({len(row) for row in unquoted if row}) == 1:
            return unquoted
        raise InputError(
            f"{name}, row {len(rows) + 1}: a quoted cell does not end where it should, so the "
            'file is cut off or a quote is astray. Within a quoted cell, write " as "".'
        ) from None
    return rows
