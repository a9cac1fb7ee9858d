"""What every grader takes and gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pentad.model.settings import Limits


class CannotGrade(Exception):
    """The task is at fault, not the answer, so there is no verdict."""


@dataclass(frozen=True, slots=True)
class Task:
    expected: Any
    database: str | None
    limits: Limits
    model_grade: Callable[[str], bool | None] = lambda answer: None  # where the run holds one


@dataclass
class Grade:
    """A verdict or the reason for none, with whatever else the grader measured."""

    success: bool | None = None
    error: str | None = None
    only_spacing: bool = False  # it failed, and would pass with all white space ignored
    by_model: bool = False
    field_accuracy: float | None = None
    exec_correct: bool | None = None
    sql_valid: bool | None = None
    objective_correct: bool | None = None
    structure_pass: bool | None = None
