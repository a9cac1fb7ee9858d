"""Rows of labels and causes, as `pentad label --file` reads them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pentad.formats import values as v
from pentad.formats.read import read_rows
from pentad.model.errors import InputError
from pentad.model.settings import Settings

_PASSES = {"good", "right", "up", "thumbsup", "👍", "supported", "entailment", "합격"}
_FAILS = {"bad", "down", "thumbsdown", "👎", "unsupported", "notsupported", "misattributed"}
_FAILS |= {"contradiction", "neutral", "불합격"}


def verdict(value: Any) -> bool | None:
    """Pass or fail, in the words that people use for a label."""
    word = None
    if isinstance(value, str):
        value = value.strip().rstrip(".!")
        word = "".join(value.casefold().replace("_", " ").split())
    if word in _PASSES or word in _FAILS:
        return word in _PASSES
    try:
        return v.boolean(value)
    except v.Unreadable:
        spelt = v.text(value)[:60]
        raise v.Unreadable(f"{spelt!r} is not pass or fail (yes, no, 1 and 0 will do).") from None


_CAUSE = {"root_cause", "failure_stage"}
_FIELDS = v.field_table(
    (v.label, "run/run_id/trace_id/trace_uuid batch/batch_id task_id/task span_id thread_id"),
    (v.label, "metric/지표 claim_id root_cause/cause/원인 failure_stage/stage/단계"),
    (v.label, "cause_source"),
    (v.count, "attempt"),
    (verdict, "passed/label/pass/verdict/human_label/supported/라벨/판정"),
    (v.text, "note/notes/comment/explanation/reason/메모"),
    (v.boolean, "sampled"),
)


def read_labels(
    path: Path | str, settings: Settings, batch: str | None = None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row's place and fields. A task in `batch`, or in the row's own, becomes its `run`."""
    for where, row in read_rows(path, settings, known=_FIELDS):
        with v.reading(where):
            fields, _ = v.fields_of(row, _FIELDS)
        if fields.pop("cause_source", "person") != "person":  # an export's, and nobody's own word
            fields = {name: fields[name] for name in fields.keys() - _CAUSE}
        if "passed" not in fields and _CAUSE.isdisjoint(fields):
            yield where, {}
            continue
        its_batch, task = fields.pop("batch", batch), fields.pop("task_id", None)
        attempt = fields.pop("attempt", None)
        if task and "run" not in fields:
            if not its_batch:
                raise InputError(f"{where}: a task_id needs its batch. Add --batch NAME.")
            fields["run"] = f"{its_batch}/{task}/{1 if attempt is None else attempt}"
        if "run" in fields:
            fields.pop("thread_id", None)  # an export says which thread each run is in
        elif "thread_id" not in fields:
            raise InputError(f"{where}: there is no 'run_id', 'task_id' or 'thread_id' to label.")
        yield where, fields
