"""The rows of an Excel workbook."""

import io
import re
from array import array
from collections.abc import Iterator
from contextlib import nullcontext, suppress
from datetime import date, time, timedelta
from typing import Any, NamedTuple

from pentad.formats.input_file import InputFile
from pentad.formats.tables.cell_formats import shown
from pentad.formats.tables.rows import (
    MOST_CELLS,
    Cells,
    ErrorCell,
    IsKnown,
    Merged,
    NoValue,
    Row,
    Shown,
    Uncomputed,
    n_filled,
    table_rows,
)
from pentad.formats.tables.sheet_xml import SheetCells, column_number, sheet_cells
from pentad.model.errors import InputError, TooLargeError

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")


class Worksheet(NamedTuple):
    where: str
    hidden: bool
    rows: list[Row]


def is_workbook(file: InputFile) -> bool:
    return "xl/workbook.xml" in file.members


def workbook_sheets(file: InputFile, is_known: IsKnown) -> list[Worksheet]:
    """Each sheet that has rows under a header."""
    _check_extent(file)
    found = []
    for name, hidden, cells in _sheets(file):
        where = f"{file.name}, sheet '{name}'"
        with suppress(InputError) if hidden else nullcontext():
            if rows := table_rows(cells, where, is_known):
                found.append(Worksheet(where, hidden, rows))
    return found


def _sheets(file: InputFile) -> Iterator[tuple[str, bool, list[tuple[int, Cells]]]]:
    import python_calamine as calamine

    content = io.BytesIO(file.content())
    try:
        book = calamine.CalamineWorkbook.from_filelike(content)
        for about in book.sheets_metadata:
            if about.typ == calamine.SheetTypeEnum.WorkSheet:
                rows = _rows(book.get_sheet_by_name(about.name), sheet_cells(file, about.name))
                yield about.name, about.visible != calamine.SheetVisibleEnum.Visible, rows
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        raise InputError(
            f"{file.name}: the workbook is damaged ({error}). Open it and save it again."
        ) from None


def _rows(sheet: Any, about: SheetCells) -> list[tuple[int, Cells]]:
    """A cell merged over several rows, such as a question beside its answers, is in each."""
    rows = [
        [_cell(cell, about.formats.get((y, x))) for x, cell in enumerate(row)]
        for y, row in enumerate(sheet.to_python(skip_empty_area=False))
    ]
    for kind, cells in ((Uncomputed, about.uncomputed), (ErrorCell, about.errors)):
        for (y, x), address in cells.items():
            if 0 <= y < len(rows):
                rows[y] += [""] * (x + 1 - len(rows[y]))
                rows[y][x] = kind(address)
    in_use = [n_filled(row) > 0 for row in rows]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < len(rows) and left < len(rows[top]):
            for below in range(top + 1, min(bottom + 1, len(rows))):
                if in_use[below] and left < len(rows[below]):
                    cell = rows[top][left]
                    rows[below][left] = cell if isinstance(cell, NoValue) else Merged.of(cell)
    return list(enumerate(rows, 1))


def _cell(cell: Any, code: str | None) -> Any:
    if isinstance(cell, str | bool):
        return cell
    value, text = cell, shown(cell, code) if code else None
    if isinstance(cell, date | time | timedelta):
        value = str(cell)
    elif isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        value = int(cell)  # a workbook has only floats
    elif text is None and float(rounded := f"{cell:.15g}") != cell:
        text = rounded  # 0.1 + 0.2 is shown as 0.3
    return value if text is None else Shown(text, value)


def _check_extent(file: InputFile) -> None:
    """A sheet is loaded as one rectangle, so a stray value far from the table can fill memory.

    Reading each member here also proves that it is no larger than it declares.
    """
    _check_text(file)
    cells = 0
    for name in file.members:
        rows = 0
        widest = b""
        for cell in _FILLED_CELL.finditer(file.member(name)):
            rows = max(rows, int(cell[2][:12]))
            widest = max(widest, cell[1][:8].upper(), key=lambda letters: (len(letters), letters))
        cells += rows * column_number(widest.decode())
        if cells > MOST_CELLS:
            raise TooLargeError(
                f"{file.name}: a sheet reaches {widest.decode()}{rows}, which makes over "
                f"{MOST_CELLS:,} cells. Clear what lies outside the table, or split it."
            )


def _check_text(file: InputFile) -> None:
    """A workbook keeps a text once however many cells show it, and loading copies it to each."""
    size = sum(file.members.values()) // 4  # the rest is mostly markup
    file.check_held(size)
    pool = next((name for name in file.members if name.lower().endswith("sharedstrings.xml")), None)
    if pool is None:
        return
    starts = array(
        "q", (item.start() for item in re.finditer(rb"<(?:\w+:)?si\b", file.member(pool)))
    )
    starts.append(file.members[pool])
    shared = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>\s*(\d{1,9})""")
    for name in file.members:
        numbers = (int(cell[1]) for cell in shared.finditer(file.member(name)))
        size += sum(starts[n + 1] - starts[n] for n in numbers if n + 1 < len(starts))
        file.check_held(size)
