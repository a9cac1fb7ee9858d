"""A failure that a row tells in a column of its own naming, such as `error` or `state`."""

import re
from dataclasses import replace

from pentad.formats import values as v
from pentad.formats.runs.translated import number_in
from pentad.model.run import Run
from pentad.model.spelling import is_unknown, yes_or_no

_OF_ERRORS = re.compile(
    r"(?:(?:has|is)?(?:error|err|exception)(?:s|message|msg|type)?|traceback|stacktrace|오류|에러)"
)
_OF_STATES = re.compile(r"(?:run|trace|execution)?(?:state|status|statuscode)|상태")
_BROKE = {"error", "errored", "exception", "crashed", "timeout", "timedout", "오류", "에러"}
_FAILED = {"fail", "failed", "failure", "실패"}
_NO_ERROR = {"", "none", "null", "ok", "noerror", "없음"}
_RAISED = re.compile(r"\w(?:Error|Exception)\b|^(?:Error:|Traceback)|(?i:timed out|timeout)")


def failure_told(run: Run, columns: list[str]) -> tuple[str, str] | None:
    """The first of these columns of its metadata that tells of one, and what it holds."""
    for column in columns:
        name, cell = v.folded(column), (run.metadata or {}).get(column)
        is_error = _OF_ERRORS.fullmatch(name)
        if not cell or not (is_error or _OF_STATES.fullmatch(name)):
            continue
        said = v.text(cell)
        if v.folded(said) in _BROKE | _FAILED or (is_error and _is_an_error(said)):
            return column, said
    return None


def _is_an_error(said: str) -> bool:
    if is_unknown(said) or v.folded(said) in _NO_ERROR:
        return False
    if (meant := yes_or_no(said)) is not None:
        return meant
    return number_in(said) is None or bool(re.fullmatch(r"[45]\d\d", said))  # else an amount


def is_crash(run: Run, column: str, said: str) -> bool:
    """Beside an answer, "FAILED" or "wrong date" may as well be a reviewer's verdict on it."""
    if not ((run.output or "").strip() or run.spans or run.turns):
        return True
    is_raised = re.search("exception|trace(back|$)", v.folded(column)) or _RAISED.search(said)
    return run.success is not True and bool(is_raised or v.folded(said) in _BROKE)


def as_completed(run: Run) -> Run:
    """As a store may hold it from when such a column was only metadata."""
    told = run.status == "crashed" and failure_told(run, list(run.metadata or ()))
    return replace(run, status="completed") if told else run
