"""The rows of a table under its header, wherever in the sheet that is."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any, Self

from pentad.formats.values import folded
from pentad.model.errors import InputError, TooLargeError

Cells = Sequence[Any]
Row = tuple[str, dict[str, Any]]  # with its place
IsKnown = Callable[[str], bool]

MOST_CELLS = 5_000_000
HEADER_WITHIN = 30  # filled rows

_TOTALS = {"total", "totals", "grandtotal", "sum", "average", "mean", "합계", "총계", "평균"}
_SUMMARY = re.compile(  # in one cell, as "Average F1: 0.65"
    rf"\s*(?:{'|'.join(_TOTALS)}|overall)\b(?: scores?| ?점수|[^:?\n]{{0,60}}: ?[\d.,]+ ?%?)\s*",
    re.IGNORECASE,
)
_NOTE = re.compile(r"\s*(?:[※*#]|```|(?:notes?|source|주|비고|출처) ?[:)])", re.IGNORECASE)


class Shown(str):
    """The text of a workbook's cell, with the number or the time behind it."""

    value: Any

    def __new__(cls, text: str, value: Any) -> Self:
        made = super().__new__(cls, text)
        made.value = value
        return made


class Merged(Shown):
    """A cell that is merged with the one above it."""

    @classmethod
    def of(cls, above: Any) -> Self:
        return cls(str(above), str(above.value if isinstance(above, Shown) else above))


@dataclass(frozen=True)
class NoValue:
    address: str


class Uncomputed(NoValue):
    """A formula that no spreadsheet has worked out."""


class ErrorCell(NoValue):
    """Such as #N/A."""


def n_filled(cells: Cells) -> int:
    return sum(not _is_blank(cell) for cell in cells)


def n_known(cells: Cells, is_known: IsKnown) -> int:
    names = {cell for cell in cells if isinstance(cell, str) and len(cell) < 200}
    return sum(map(is_known, names))


def _is_blank(cell: Any) -> bool:
    return not cell.strip() if isinstance(cell, str) else cell is None or type(cell) is ErrorCell


def find_header(top: Sequence[Cells], is_known: IsKnown) -> int:
    """The first row that has the most known names, or else the first that is no short title."""
    known = [n_known(cells, is_known) for cells in top]
    widths = [n_filled(cells) for cells in top]
    widest, most = max(widths), max(known)
    first_wide = next(place for place, width in enumerate(widths) if width * 2 > widest)
    # One known word below the first wide row is a cell that happens to say "answer".
    best = known.index(most)
    return best if most > 1 or (most == 1 and best <= first_wide) else first_wide


def table_rows(rows: Iterable[tuple[int, Cells]], name: str, is_known: IsKnown) -> list[Row]:
    """Leaves out empty rows, a repeated header, and totals and notes at the foot.

    An empty cell is None.
    """
    filled = [(number, cells) for number, cells in rows if n_filled(cells)]
    if not filled:
        return []
    place = find_header([cells for _, cells in filled[:HEADER_WITHIN]], is_known)
    header_number, header = filled[place]
    names = _names(header, f"{name}, row {header_number}", is_known)
    body = [(number, cells) for number, cells in filled[place + 1 :] if cells != header]
    while len(body) > 1 and _is_footer(body[-1][1], header, is_known):
        body.pop()
    _check_shape(body, header, name)
    return [(f"{name}, row {number}", _row(names, cells)) for number, cells in body]


def _row(names: list[str], cells: Cells) -> dict[str, Any]:
    values = (None if isinstance(cell, str) and _is_blank(cell) else cell for cell in cells)
    return dict(zip(names, chain(values, repeat(None)), strict=False))


def _is_footer(cells: Cells, header: Cells, is_known: IsKnown) -> bool:
    """Beside a total there may be a remark, in a column that is not read."""
    (_, first), *others = (
        (name, "0" if isinstance(cell, NoValue | Shown) and type(cell) is not Merged else str(cell))
        for name, cell in zip(chain(header, repeat("")), cells, strict=False)
        if not _is_blank(cell)
    )
    if len(others) + 1 >= n_filled(header):
        return False
    if folded(first[:40]) in _TOTALS or _SUMMARY.fullmatch(first[:200]):
        return not _has_words([cell for name, cell in others if is_known(str(name))])
    return not others and bool(_NOTE.match(first))


def _has_words(cells: Cells) -> bool:
    return any(letter.isalpha() for cell in cells if isinstance(cell, str) for letter in cell)


def check_cells(count: int, name: str) -> None:
    if count > MOST_CELLS:
        raise TooLargeError(
            f"{name}: the table has over {MOST_CELLS:,} cells. Split it, or use JSON Lines."
        )


def _check_shape(body: list[tuple[int, Cells]], header: Cells, name: str) -> None:
    check_cells(len(body) * len(header), name)
    for number, cells in body:
        if n_filled(cells[len(header) :]):
            raise InputError(
                f"{name}, row {number}: it has {len(cells)} cells and the header has "
                f"{len(header)}. Put quotes round each cell that holds the separator."
            )
    if not body:
        return
    *above, (number, cells) = body
    width = max(place for place, cell in enumerate(header, 1) if not _is_blank(cell))
    if len(cells) < width and all(len(other) >= width for _, other in above):
        raise InputError(
            f"{name}, row {number}: the last row has {len(cells)} of {width} cells, so the file "
            "is cut off or ends in a note. Complete the row, or remove it."
        )
    _check_foot(body, header, name)


def _check_foot(body: list[tuple[int, Cells]], header: Cells, name: str) -> None:
    """Below an empty row, labels with at most their figures may be a summary, and no runs."""
    gap = next((at for at, (number, _) in enumerate(body) if number != body[0][0] + at), 0)
    if gap < 2:
        return
    fewest = max(min(n_filled(cells) for _, cells in body[:gap]), 2)
    below = ([cell for cell in cells if not _is_blank(cell)] for _, cells in body[gap:])
    if n_filled(header) > 2 and all(len(c) < fewest and not _has_words(c[1:]) for c in below):
        raise InputError(
            f"{name}, row {body[gap][0]}: a few cells stand apart below the table. If they are "
            "notes or totals, remove them. If they are runs, remove the empty row above them."
        )


def _names(header: Cells, where: str, is_known: IsKnown) -> list[str]:
    """A name that is used again gets a number, as several columns of passages may need."""
    names = [
        f"column {place}" if _is_blank(cell) else str(cell).strip()
        for place, cell in enumerate(header, 1)
    ]
    uses, seen = Counter(folded(name) or name for name in names), Counter[str]()
    for place, name in enumerate(names):
        if uses[key := folded(name) or name] > 1:
            seen[key] += 1
            names[place] = f"{name} {seen[key]}"
            if is_known(name) and not is_known(names[place]):
                raise InputError(
                    f"{where}: two columns are called '{name}'. Rename one, or, if they are of "
                    "several models, give each answer a row, as promptfoo's JSON does."
                )
    return names
