"""The rows of a table under its header, wherever in the sheet that is."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from pentad.formats.input_file import InputFile
from pentad.formats.values import folded
from pentad.model.errors import InputError

Cells = Sequence[Any]
NumberedRows = Iterable[tuple[int, Cells]]
IsKnown = Callable[[str], bool]

_SEPARATORS = ",\t;|"
_HEADER_WITHIN = 30  # filled rows
_ENCODINGS = ["utf_8", "utf_16", "cp949", "cp1252"]

csv.field_size_limit(2**31 - 1)  # the file's own limit bounds a cell


def text_rows(file: InputFile, is_known: IsKnown) -> Iterator[tuple[str, dict[str, Any]]]:
    """CSV with any of the usual separators and encodings."""
    import charset_normalizer

    decoded = charset_normalizer.from_bytes(
        file.content(), cp_isolation=_ENCODINGS, threshold=1.0, preemptive_behaviour=False
    ).best()
    if decoded is None:
        raise InputError(
            f"{file.name} is not text, or any format that pentad knows (see docs/formats.md)."
        )
    text = str(decoded).lstrip("\ufeff")
    separator = max(_SEPARATORS, key=lambda one: _fit(text[: 1 << 18], one, is_known))
    rows = _csv_rows(text, separator, file.name)
    return table_rows(rows, file.name, is_known, ragged=False)


def _fit(text: str, separator: str, is_known: IsKnown) -> tuple[int, int]:
    """How well a separator splits the header."""
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    top = list(islice(filter(_filled, rows), _HEADER_WITHIN))
    widths = Counter(len(row) for row in top if len(row) > 1)
    known = max((_known(row, is_known) for row in top), default=0)
    return known, max(widths.values(), default=0)


def _csv_rows(text: str, separator: str, name: str) -> Iterator[tuple[int, Cells]]:
    # Tab-separated files are often written with no quoting, so a stray quote there is text.
    end = "end of the file"
    lines = chain(io.StringIO(text, newline=""), ["\n", end] if separator == "\t" else [])
    rows = csv.reader(lines, delimiter=separator, strict=separator != "\t")
    number = 0
    try:
        for number, cells in enumerate(rows, 1):
            if separator == "\t" and cells and cells[-1].endswith(end):
                if cells == [end]:
                    continue
                number -= 1
                raise csv.Error
            yield number, cells
    except csv.Error:
        raise InputError(
            f"{name}, row {number + 1}: a quoted cell does not end where it should, so the file "
            'is cut off or a quote is astray. Within a quoted cell, write " as "".'
        ) from None


def _filled(cells: Cells) -> int:
    return sum(not _is_blank(cell) for cell in cells)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def _known(cells: Cells, is_known: IsKnown) -> int:
    names = {cell for cell in cells if isinstance(cell, str) and len(cell) < 200}
    return sum(map(is_known, names))


def find_header(top: Sequence[tuple[int, Cells]], is_known: IsKnown) -> int:
    """The first row that has the most known names, or else the first that is no short title."""
    known = [_known(cells, is_known) for _, cells in top]
    widths = [_filled(cells) for _, cells in top]
    first_wide = next(place for place, width in enumerate(widths) if width * 2 > max(widths))
    # One known word below the first wide row is a cell that happens to say "answer".
    best = known.index(max(known))
    return best if max(known) > 1 or (max(known) == 1 and best <= first_wide) else first_wide


def table_rows(
    rows: NumberedRows, name: str, is_known: IsKnown, *, ragged: bool = True
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Empty rows and a repeated header are left out, and an empty cell is None."""
    filled = ((number, cells) for number, cells in rows if _filled(cells))
    top = list(islice(filled, _HEADER_WITHIN))
    if not top:
        return
    place = find_header(top, is_known)
    header_number, header = top[place]
    names = _names(header, f"{name}, row {header_number}", is_known)
    width = max(place for place, cell in enumerate(header) if not _is_blank(cell)) + 1
    short = None
    for number, cells in chain(top[place + 1 :], filled):
        where = f"{name}, row {number}"
        if cells == header:
            continue
        if not ragged and _filled(cells[len(names) :]):
            raise InputError(
                f"{where}: it has {len(cells)} cells and the header has {len(names)}. "
                "Put quotes round each cell that holds the separator."
            )
        if not ragged and len(cells) < width:
            short = short or where
        values = (None if _is_blank(cell) else cell for cell in cells)
        yield where, dict(zip(names, chain(values, [None] * len(names)), strict=False))


def _names(header: Cells, where: str, is_known: IsKnown) -> list[str]:
    """A name that is used again gets a number, as several columns of passages may need."""
    names = [
        f"column {place}" if _is_blank(cell) else str(cell).strip()
        for place, cell in enumerate(header, 1)
    ]
    uses, seen = Counter(map(folded, names)), Counter[str]()
    for place, name in enumerate(names):
        if uses[folded(name)] > 1:
            seen[folded(name)] += 1
            names[place] = f"{name} {seen[folded(name)]}"
            if is_known(name) and not is_known(names[place]):
                raise InputError(f"{where}: two columns are called '{name}'. Rename one.")
    return names
