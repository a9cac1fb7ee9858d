"""What only a whole table shows: passages that run on over rows, and how it writes 1.234."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.column_names import ColumnPlan, plan_for
from pentad.formats.runs.run_parts import cites_a_later_source, is_unmarked_lines, one_passage
from pentad.formats.tables.rows import ErrorCell, Merged, NoValue, Row, Shown, Uncomputed
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.text.wording import counted, listed

_NUMBERS = (v.count, v.integer, v.amount, v.duration_ms, v.milliseconds)
_EITHER_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_MARK = re.compile(r"\d([.,])\d+$")
_REPEATED_MARK = re.compile(r"\d([.,])\d{3}\1\d{3}$")
_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4})\b(.*)")


def tidy_table(rows: Iterable[Row], columns: Mapping[str, str], progress: Progress) -> list[Row]:
    rows = with_values(rows, lambda row: _plan(row, columns).unknown, progress)
    rows = _join_passage_rows(rows, columns)
    kept, bare = list[Row](), list[Row]()
    for where, row in rows:
        _settle_shown_cells(row, plan := _plan(row, columns))
        (bare if _is_bare(row, plan) else kept).append((where, row))
    if kept and bare:
        rows, left = kept, counted(len(bare), "row")
        progress.say(f"Left out, with no id, question or answer: {left}, from {bare[0][0]}.")
    _settle_passage_lines(rows, columns)
    return _settle_ambiguous_cells(rows, columns)


def _plan(row: Mapping[str, Any], columns: Mapping[str, str]) -> ColumnPlan:
    return plan_for(tuple(row), tuple(columns.items()), False)


def _is_bare(row: Mapping[str, Any], plan: ColumnPlan) -> bool:
    """As a row of units is, or of means with no label. A longer cell may be a conversation."""
    if "input" not in plan.fields or row[plan.fields["input"][0]] is not None:
        return False
    filled = [column for column, cell in row.items() if cell is not None]
    return all(column in plan.unknown and len(str(row[column])) < 30 for column in filled)


def with_values(
    rows: Iterable[Row], unread: Callable[[dict[str, Any]], Container[str]], progress: Progress
) -> list[Row]:
    """Refuses a formula that was never computed, where it is read. An error cell is unknown."""
    rows = list(rows)
    lacking: dict[type, list[tuple[str, str]]] = {Uncomputed: [], ErrorCell: []}
    for where, row in rows:
        for column, cell in row.items():
            if isinstance(cell, NoValue):
                row[column] = None
                if column not in unread(row):
                    lacking[type(cell)].append((where.rpartition(", row")[0], cell.address))
    if lacking[Uncomputed]:
        raise InputError(
            f"{_cells(lacking[Uncomputed])}: the formulas there were never computed. Open the "
            "workbook in a spreadsheet program and save it, or write the values themselves."
        )
    if lacking[ErrorCell]:
        progress.say(f"{_cells(lacking[ErrorCell])}: an error such as #N/A is read as empty.")
    return rows


def _cells(found: list[tuple[str, str]]) -> str:
    sheet = found[0][0]
    return f"{sheet}, {listed([cell for where, cell in found if where == sheet], 10)}"


def _settle_shown_cells(row: dict[str, Any], plan: ColumnPlan) -> None:
    """Text is what its cell shows. A cost or a time keeps the digits that the cell hides."""
    exact = (*_NUMBERS, v.moment, v.boolean)
    for column, cell in row.items():
        if isinstance(cell, Shown):
            counted = any(of == column and read in exact for of, read in plan.fields.values())
            row[column] = cell.value if counted or column in plan.unknown else str(cell)


def _settle_passage_lines(rows: list[Row], columns: Mapping[str, str]) -> None:
    """Where any answer cites a later line of its cell, the whole column has a passage a line."""
    cells, cited = [], set[bool | None]()
    for _, row in rows:
        fields = _plan(row, columns).fields
        if "sources" in fields and is_unmarked_lines(row[column := fields["sources"][0]]):
            cells.append((row, column))
            cited.add(cites_a_later_source(row[fields["output"][0]] if "output" in fields else ""))
    for row, column in cells if cited - {None} else ():
        row[column] = v.by_line(row[column]) if True in cited else [row[column].strip()]


def _join_passage_rows(rows: Iterable[Row], columns: Mapping[str, str]) -> list[Row]:
    """A row that holds nothing but a passage adds it to the run above."""
    joined: list[Row] = []
    for where, row in rows:
        fields = _plan(row, columns).fields
        own = [
            key for key, cell in row.items() if cell is not None and not isinstance(cell, Merged)
        ]
        if "sources" not in fields or own != [fields["sources"][0]] or len(row) == 1:
            joined.append((where, row))
            continue
        if not joined or own[0] not in (above := joined[-1][1]):
            raise InputError(f"{where}: it has only a passage, and no run above it. Remove it.")
        if not isinstance(above[own[0]], list):
            above[own[0]] = [one_passage(above[own[0]])]
        above[own[0]].append(one_passage(row[own[0]]))
    return joined


def _settle_ambiguous_cells(rows: list[Row], columns: Mapping[str, str]) -> list[Row]:
    """By the unambiguous ones. What no other cell settles stays, and is refused when it is read."""
    numbers: list[tuple[dict[str, str], str]] = []
    dates: list[tuple[dict[str, str], str]] = []
    for _, row in rows:
        for column, convert in _plan(row, columns).fields.values():
            if isinstance(row[column], str) and (convert in _NUMBERS or convert is v.moment):
                row[column] = row[column].strip()
                (dates if convert is v.moment else numbers).append((row, column))
    _settle_numbers(numbers)
    _settle_dates(dates)
    return rows


def _decimal_mark(cell: str) -> str | None:
    if repeated := _REPEATED_MARK.search(cell):
        return "." if repeated[1] == "," else ","
    last = _DECIMAL_MARK.search(cell)
    return last[1] if last and not _EITHER_NUMBER.fullmatch(cell) else None


def _settle_numbers(cells: list[tuple[dict[str, str], str]]) -> None:
    marks = {_decimal_mark(row[column]) for row, column in cells} - {None}
    if len(marks) != 1:
        return
    thousands = "," if marks == {"."} else "."
    for row, column in cells:
        if _EITHER_NUMBER.fullmatch(row[column]):
            row[column] = row[column].replace(thousands, "").replace(",", ".")


def _settle_dates(cells: list[tuple[dict[str, str], str]]) -> None:
    dates = [(row, column, date) for row, column in cells if (date := _DATE.fullmatch(row[column]))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for _, _, date in dates)
    if day_first == any(int(date[3]) > 12 for _, _, date in dates):
        return
    for row, column, date in dates:
        first, _, second, year, time = date.groups()
        month, day = (second, first) if day_first else (first, second)
        row[column] = f"{year}-{month}-{day}{time}"
