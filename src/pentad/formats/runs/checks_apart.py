"""Files that have a row for each check of a run. Such rows would count as attempts."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from pentad.formats.values import folded
from pentad.model.errors import InputError
from pentad.model.run import Run

_CHECKS = frozenset({"evaluator", "evaluatorname", "metric", "metricname", "scorer", "filter"})


@lru_cache(maxsize=64)
def _column_of_checks(unknown: tuple[str, ...]) -> str | None:
    return next((name for name in unknown if folded(name) in _CHECKS), None)


class ChecksApart:
    def __init__(self) -> None:
        self._first: dict[int, str] = {}

    def refuse_repeat(
        self, where: str, row: Mapping[str, Any], unknown: tuple[str, ...], run: Run
    ) -> None:
        column = _column_of_checks(unknown)
        if column is None or not isinstance(check := row[column], str):
            return
        if run.task_id is None and run.input is None:
            return
        which = hash((run.task_id, run.input, run.team, run.model_name, run.attempt))
        if (first := self._first.setdefault(which, check)) != check:
            raise InputError(
                f"{where}: its task has a row for each {column!r} ({first[:40]!r}, {check[:40]!r}),"
                f" and they would count as attempts. Keep the rows of one {column!r}, or give each"
                " run an 'attempt'."
            )
