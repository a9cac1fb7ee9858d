"""What only a whole table shows: passages that run on over rows, and how it writes 1.234."""

import re
from collections.abc import Iterable, Mapping

from pentad.formats import values as v
from pentad.formats.column_names import plan_for
from pentad.formats.run_parts import one_passage
from pentad.formats.tables import Merged, Row
from pentad.model.errors import InputError

_NUMBERS = (v.count, v.integer, v.amount, v.duration_ms, v.milliseconds)
_EITHER_NUMBER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DECIMAL_MARK = re.compile(r"\d([.,])\d+$")
_REPEATED_MARK = re.compile(r"\d([.,])\d{3}\1\d{3}$")
_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4})\b(.*)")


def tidy_table(rows: Iterable[Row], columns: Mapping[str, str]) -> list[Row]:
    return _settle_ambiguous_cells(_join_passage_rows(rows, columns), columns)


def _join_passage_rows(rows: Iterable[Row], columns: Mapping[str, str]) -> list[Row]:
    """A row that holds nothing but a passage adds it to the run above."""
    joined: list[Row] = []
    for where, row in rows:
        fields = plan_for(tuple(row), tuple(columns.items()), False).fields
        own = [
            key for key, cell in row.items() if cell is not None and not isinstance(cell, Merged)
        ]
        if "sources" not in fields or own != [fields["sources"][0]] or len(row) == 1:
            plain = {key: str(c) if isinstance(c, Merged) else c for key, c in row.items()}
            joined.append((where, plain))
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
        for column, convert in plan_for(tuple(row), tuple(columns.items()), False).fields.values():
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
