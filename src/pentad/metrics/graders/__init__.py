"""Deterministic graders: is this text the expected answer? See docs/graders.md."""

import hashlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from pentad.metrics.graders import (
    answer,
    default,
    exact,
    fields,
    format,
    gaia,
    objective,
    sql,
    structure,
)
from pentad.metrics.graders.default import AWAITING_MODEL
from pentad.metrics.graders.grade import CannotGrade, Grade, Task
from pentad.metrics.graders.marker import final_answer
from pentad.metrics.graders.masked import why_incomparable
from pentad.model.errors import InputError, did_you_mean
from pentad.model.run import Run
from pentad.model.settings import Settings
from pentad.text.masking import digest

JUDGE = "judge"
AWAITING_JUDGE = "No judge has graded this run yet. Run `pentad rescore` with --judge."


def _as_judged(text: str, task: Task) -> Grade:
    if (verdict := task.model_grade(text)) is None:
        raise CannotGrade(AWAITING_JUDGE)
    return Grade(verdict)


_GRADERS: dict[str, Callable[[str, Task], Grade]] = {
    "answer": answer.grade,
    "exact": exact.grade,
    "gaia": gaia.grade,
    "format": format.grade,
    "sql": sql.grade,
    "fields": fields.grade,
    "structure": structure.grade,
    "objective": objective.grade,
    JUDGE: _as_judged,
}
GRADER_NAMES = tuple(_GRADERS)
_COMPARING = ("answer", "exact", "gaia", "sql", "fields")
NEED_FINAL_ANSWER = ("gaia", "format")
_UNGRADED = vars(Grade())


def grader_of(run: Run) -> str | None:
    """The name of the run's grader, or None where there is nothing to grade against."""
    name = (run.grader or "").strip().lower()
    if not name:
        if run.expected is None:
            return None
        return "fields" if isinstance(run.expected, dict) else "answer"
    if name not in _GRADERS:
        raise InputError(
            f"There is no grader '{name[:80]}'.{did_you_mean(name, GRADER_NAMES)} "
            f"The graders are {', '.join(GRADER_NAMES)}."
        )
    return name


def grade_text(text: str | None, run: Run, settings: Settings) -> Grade:
    """Grade an output or a draft against the run's task. A faulty task gives `Grade.error`.

    `FINAL ANSWER:` is required where the run has a `format_valid`.
    """
    if (name := grader_of(run)) is None:
        return Grade()
    is_default = name == "answer" and not (run.grader or "").strip()
    by_model = partial(_model_grade, run, "rulings" if name == JUDGE else "grades")
    task = Task(run.expected, run.database, settings.limits, by_model)
    try:
        grade = (default.grade if is_default else _GRADERS[name])(text or "", task)
    except CannotGrade as error:
        grade = Grade(error=str(error))
    except RecursionError:
        grade = Grade(error="The expected answer or the output is nested too deeply to grade.")
    is_open = grade.success is not None or grade.error == AWAITING_MODEL
    if is_open and name in _COMPARING and (why := why_incomparable(run, matched=grade.success)):
        grade = Grade(error=why)
    # A faulty task stays ungraded: failing only its ill-formed answers would skew the rate.
    gradable = grade.error in (None, AWAITING_JUDGE, AWAITING_MODEL)
    if gradable and run.format_valid is not None and final_answer(text) is None:
        grade.success, grade.error, grade.only_spacing, grade.by_model = False, None, False, False
    return grade


def grades_to_keep(texts: Iterable[str], run: Run, settings: Settings) -> dict[str, dict[str, Any]]:
    """For `Run.grades`."""
    grades = ((text, vars(grade_text(text, run, settings))) for text in texts)
    return {
        _hashed(text): {k: v for k, v in of.items() if v != _UNGRADED[k]} for text, of in grades
    }


def kept_grade(text: str | None, run: Run, settings: Settings) -> Grade:
    """A run's output and drafts are graded once, as it is completed, and every later reader asks
    here. Only a run that 0.1.0 stored has no grades, and is graded again.
    """
    kept = (run.grades or {}).get(_hashed(text or ""))
    return grade_text(text, run, settings) if kept is None else Grade(**kept)


def _hashed(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def grade_key(run: Run, answer: str) -> str:
    """Under which `judge_meta` keeps a model's grade of an output or a draft."""
    return digest([run.input, run.expected, answer])[:16]


def _model_grade(run: Run, listed_under: str, answer: str) -> bool | None:
    grades = (run.judge_meta or {}).get(listed_under)
    found = grades.get(grade_key(run, answer)) if isinstance(grades, dict) else None
    return found.get("right") is True if isinstance(found, dict) else None
