"""Execution accuracy: the predicted query returns the gold query's rows."""

import re
import time
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from pentad.metrics.graders.grade import CannotGrade, Grade, Task
from pentad.metrics.graders.marker import after_marker
from pentad.metrics.graders.masked_sql import runnable
from pentad.metrics.graders.normal_form import expected_text
from pentad.store.sandbox.read_only import QueryError, UnusableDatabaseError
from pentad.store.sandbox.task_database import TaskDatabase, find_database

Column = tuple[Any, ...]

_QUOTED_OR_COMMENT = re.compile(
    r"""'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|--[^\n]*|/\*.*?(?:\*/|\Z)""", re.S
)
_ORDER_OR_BRACKET = re.compile(r"[()]|\border\s+by\b", re.I)


def _orders_rows(query: str) -> bool:
    """Whether the outermost SELECT has an ORDER BY. One in a subquery promises no order."""
    depth = 0
    for token in _ORDER_OR_BRACKET.findall(_QUOTED_OR_COMMENT.sub(" ", query)):
        if token in "()":
            depth += 1 if token == "(" else -1
        elif depth == 0:
            return True
    return False


def _same_in_any_order(gold: list[Column], predicted: list[Column], seconds: float) -> bool:
    """Search for an order of the predicted columns under which the rows are one multiset.

    Rows that agree on the columns placed so far share a number, so each step is linear.
    """
    deadline = time.monotonic() + seconds
    numbers: list[dict[tuple[int, Any], int]] = []
    counts: list[Counter[int]] = []
    groups = start = [0] * len(gold[0])
    for column in gold:
        number: dict[tuple[int, Any], int] = {}
        groups = [number.setdefault(key, len(number)) for key in zip(groups, column, strict=True)]
        numbers.append(number)
        counts.append(Counter(groups))

    def placements(groups: list[int], left: list[Column]) -> Iterator[Any]:
        place = len(gold) - len(left)
        for column in dict.fromkeys(left):
            if time.monotonic() > deadline:
                raise CannotGrade(f"Matching the two results' columns took over {seconds:g} s.")
            refined = [numbers[place].get(key, -1) for key in zip(groups, column, strict=True)]
            if Counter(refined) == counts[place]:
                rest = left.copy()
                rest.remove(column)
                yield refined, rest

    trail = [placements(start, predicted)]
    while trail:
        if (step := next(trail[-1], None)) is None:
            trail.pop()
        elif not step[1]:
            return True
        else:
            trail.append(placements(*step))
    return False


def _same_rows(gold: list[Column], predicted: list[Column], ordered: bool, seconds: float) -> bool:
    if gold == predicted:
        return True
    if len(gold) != len(predicted) or len(gold[0]) != len(predicted[0]):
        return False
    gold_columns, columns = list(zip(*gold, strict=True)), list(zip(*predicted, strict=True))
    if ordered:
        return Counter(gold_columns) == Counter(columns)
    return _same_in_any_order(gold_columns, columns, seconds)


@lru_cache(maxsize=1024)  # attempts repeat each other
def _execute(database: TaskDatabase, gold: str, predicted: str) -> tuple[bool, bool] | str:
    """Whether the prediction runs and whether it is right, or why the gold query fails."""
    try:
        gold_rows = database.query(gold).rows
    except QueryError as error:
        return f"The expected query is at fault. {error}"
    try:
        rows = database.query(predicted).rows
    except QueryError:
        return False, False
    return True, _same_rows(gold_rows, rows, _orders_rows(gold), database.limits.sql_seconds)


def grade(text: str, task: Task) -> Grade:
    if not task.database:
        raise CannotGrade("The sql grader needs `database`: a SQLite file or a .sql script.")
    try:
        database = find_database(task.database, task.limits)
        queries = (expected_text(task.expected), after_marker(text) or text)
        result = _execute(database, *(runnable(query, database) for query in queries))
    except UnusableDatabaseError as error:
        raise CannotGrade(str(error)) from error
    if isinstance(result, str):
        raise CannotGrade(result)
    valid, correct = result
    return Grade(correct, exec_correct=correct, sql_valid=valid)
