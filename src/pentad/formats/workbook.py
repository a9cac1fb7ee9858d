"""The rows of an Excel workbook."""

import io
import re
from collections.abc import Iterator
from datetime import date, time, timedelta
from typing import Any

from pentad.formats.input_file import InputFile
from pentad.formats.tables import MOST_CELLS, Cells, IsKnown, Merged, Row, table_rows
from pentad.model.errors import InputError, TooLargeError

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c\s[^<>]*?\br=["']([A-Za-z]+)(\d+)["'][^<>]*(?<!/)>""")


def is_workbook(file: InputFile) -> bool:
    return "xl/workbook.xml" in file.members


def workbook_tables(file: InputFile, is_known: IsKnown) -> list[list[Row]]:
    """The rows of each visible sheet that has any."""
    _check_extent(file)
    tables = (
        table_rows(rows, f"{file.name}, sheet '{sheet}'", is_known) for sheet, rows in _sheets(file)
    )
    return [table for table in tables if table]


def _sheets(file: InputFile) -> Iterator[tuple[str, list[tuple[int, Cells]]]]:
    import python_calamine as calamine

    content = io.BytesIO(file.content())
    try:
        book = calamine.CalamineWorkbook.from_filelike(content)
        for about in book.sheets_metadata:
            visible = about.visible == calamine.SheetVisibleEnum.Visible
            if visible and about.typ == calamine.SheetTypeEnum.WorkSheet:
                yield about.name, _rows(book.get_sheet_by_name(about.name))
    except (KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as error:  # a panic in the library's Rust is no Exception
        raise InputError(
            f"{file.name}: the workbook is damaged ({error}). Open it and save it again."
        ) from None


def _rows(sheet: Any) -> list[tuple[int, Cells]]:
    """A cell merged over several rows, such as a question beside its answers, is in each."""
    first_row, first_column = sheet.start or (0, 0)
    rows = [[_value(cell) for cell in row] for row in sheet.to_python()]
    in_use = [any(cell != "" for cell in row) for row in rows]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        top, bottom, left = top - first_row, bottom - first_row, left - first_column
        if 0 <= top < len(rows) and 0 <= left < len(rows[top]):
            for below in range(top + 1, min(bottom + 1, len(rows))):
                if in_use[below]:
                    rows[below][left] = Merged(rows[top][left])
    return list(enumerate(rows, first_row + 1))


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**63:
        return int(cell)  # a workbook has only floats
    return str(cell) if isinstance(cell, date | time | timedelta) else cell


def _check_extent(file: InputFile) -> None:
    """A sheet is loaded as one rectangle, so a stray value far from the table can fill memory.

    Reading each member here also proves that it is no larger than it declares.
    """
    cells = 0
    for name in file.members:
        rows = columns = 0
        widest = b""
        for cell in _FILLED_CELL.finditer(file.member(name)):
            rows = max(rows, int(cell[2][:12]))
            widest = max(widest, cell[1][:8].upper(), key=lambda letters: (len(letters), letters))
        for letter in widest:
            columns = columns * 26 + letter - ord("A") + 1
        cells += rows * columns
        if cells > MOST_CELLS:
            raise TooLargeError(
                f"{file.name}: a sheet reaches {widest.decode()}{rows}, which makes over "
                f"{MOST_CELLS:,} cells. Clear what lies outside the table, or split it."
            )
