"""The sheets and columns of a file that are not read. None is passed over in silence."""

import re
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from pentad.formats.runs.column_names import ANSWER_FIELDS, ColumnPlan, is_known, plan_for
from pentad.formats.runs.envelopes import QUESTION_KEYS, is_envelope
from pentad.formats.tables.rows import IsKnown, Row
from pentad.formats.tables.workbook import Worksheet
from pentad.formats.values import folded
from pentad.model.dataset import TASK_FIELDS
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.model.run import Run
from pentad.text.wording import listed

_MOST_NAMED = 12
_SCORE = re.compile(r"(?:scores?|pass(?:ed|ing)?|correct|rating|점수)$")
_OF_SCORES = ("metricsData", "metrics_data")


def rows_of_sheets(
    sheets: Sequence[Worksheet],
    known: IsKnown,
    mapped: Mapping[str, str],
    progress: Progress,
    *,
    task: bool,
) -> Iterator[Row]:
    """Of every visible sheet of runs or tasks; failing that, of those with most known columns."""
    plans = [plan_for(tuple(sheet.rows[0][1]), tuple(mapped.items()), False) for sheet in sheets]
    counts = [sum(map(known, sheet.rows[0][1])) for sheet in sheets]
    visible = [at for at, sheet in enumerate(sheets) if not sheet.hidden]
    wanted, most = (
        {"input", "expected", "scenario"} if task else set(),
        max((counts[at] for at in visible), default=0),
    )
    telling = [
        at
        for at in visible
        if not (ANSWER_FIELDS | wanted).isdisjoint(plans[at].fields)
        if counts[at] > 1 or counts[at] == most or (task and "input" in plans[at].fields)
    ]
    chosen = telling or [at for at in visible if counts[at] == most]
    asked = {question for at in chosen for question in _questions(sheets[at], plans[at])}
    for at, (sheet, plan) in enumerate(zip(sheets, plans, strict=True)):
        columns = _named(list(sheet.rows[0][1]))
        if at in chosen:
            yield from sheet.rows
        elif sheet.hidden:
            if counts[at]:
                progress.say(f"{sheet.where} is hidden, and was not read. It has {columns}.")
        elif telling and plan.unknown and _questions(sheet, plan) - asked:
            raise InputError(
                f"{sheet.where} has questions of its own, but no known column of answers. It has "
                f"{columns}. Name that column with --map output=COLUMN, or hide the sheet."
            )
        elif counts[at] or len(plan.unknown) > 1:
            progress.say(
                f"{sheet.where} was not read: it has no column of answers, only {columns}."
            )


def _questions(sheet: Worksheet, plan: ColumnPlan) -> set[Any]:
    column = plan.fields["input"][0] if "input" in plan.fields else None
    return {row[column] for _, row in sheet.rows if column} - {None}


class UnreadColumns:
    """Those that hold something and went into `metadata`.

    JSON has many keys that are meant so. There count only text, in a run that lacks a part, and
    numbers and objects that are named as scores.
    """

    def __init__(self, mapped: Mapping[str, str], *, task: bool, is_table: bool) -> None:
        self._mapped, self._task, self._is_table = tuple(mapped.items()), task, is_table
        self._paths = {column.partition(".")[0] for column in mapped.values()}
        self._found: dict[str, None] = {}

    def note(self, where: str, row: Mapping[str, Any], run: Run, scored: Container[str]) -> None:
        plan = plan_for(tuple(row), self._mapped, self._task)
        if not plan.unknown or (not self._task and self._found.keys() >= {*plan.unknown}):
            return
        unread = [key for key in plan.unknown if row[key] is not None and key not in self._paths]
        unread = [key for key in unread if folded(key) not in scored and key not in _OF_SCORES]
        if not unread:
            return
        said = (getattr(run, name) for name in (*TASK_FIELDS, "turns") if name != "level")
        if self._task and all(value is None for value in said):
            raise InputError(
                f"{where}: it has no question or expected answer, only {_named(unread)}. Name "
                "their columns, as with --map input=COLUMN --map expected=COLUMN."
            )
        lacks = run.input is None or run.expected is None or run.sources is None
        for key in unread if len(self._found) < 1000 else ():
            is_telling = run.input is None and is_envelope(row[key], QUESTION_KEYS)
            is_score = bool(_SCORE.search(folded(key)))
            is_telling |= is_score and isinstance(row[key], int | float | dict)
            if self._is_table or is_known(key) or is_telling or (lacks and _is_text(row[key])):
                self._found[key] = None

    def notice(self, name: str) -> str | None:
        if not self._found:
            return None
        return (
            f"{name}: kept as metadata, and not read: {_named(list(self._found))}. If one holds "
            "questions, answers, passages or scores, name it, as with --map sources=COLUMN or "
            "--map scores=COLUMN."
        )


def _is_text(value: Any) -> bool:
    first = value[0] if isinstance(value, list) and value else value
    return isinstance(first, str) or (
        first is not value and isinstance(first, dict) and "metric" not in first
    )


def _named(columns: list[str]) -> str:
    return listed([repr(column[:40]) for column in columns], _MOST_NAMED)
