"""One row of the run file as a run, and a run as a row."""

import dataclasses
import reprlib
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.column_names import ANSWER_FIELDS, ColumnPlan, plan_for, with_nested
from pentad.formats.runs.envelopes import text_paths
from pentad.formats.runs.run_parts import cites_a_later_source, is_unmarked_lines
from pentad.model.errors import InputError
from pentad.model.run import REPORTED, Run, Source
from pentad.text.wording import listed

_OBJECT_GRADERS = ("fields", "structure")


def run_from_mapping(
    mapping: Any,
    where: str,
    *,
    columns: Mapping[str, str] | None = None,
    folder: Path | None = None,
    trusted: bool = True,
    task: bool = False,
) -> Run:
    """Read one row, or raise an InputError that starts with `where`.

    `columns` maps fields to other names, and `folder` is what `database` is relative to. Input
    that is not `trusted` may name no database. A `task` needs no output.
    """
    if not isinstance(mapping, Mapping):
        raise InputError(
            f'{where}: a run is an object, such as {{"output": "…"}}, '
            f"and this is {reprlib.repr(mapping)}."
        )
    mapped = tuple((columns or {}).items())
    row = with_nested(mapping, [column for _, column in mapped])
    if not all(isinstance(key, str) for key in row):
        row = {str(key): value for key, value in row.items()}
    plan = plan_for(tuple(row), mapped, task)
    try:
        run = _run(row, plan)
    except v.Unreadable as error:
        raise error.at(where) from None
    if not task and run.status == "completed" and ANSWER_FIELDS.isdisjoint(plan.fields):
        raise InputError(f"{where}: {_no_output(row, plan)}")
    if run.database is not None:
        if not trusted:
            raise InputError(
                f"{where}, 'database': a request cannot name a file on the server. "
                "Grade SQL with `pentad eval`."
            )
        run.database = str(Path(folder or "", run.database).absolute())
    return run


def _run(row: Mapping[str, Any], plan: ColumnPlan) -> Run:
    fields = {
        field: value
        for field, (column, convert) in plan.fields.items()
        if (value := v.within(column, convert, row[column])) is not None
    }
    if events := fields.pop("events", None):
        if fields.get("spans"):
            raise v.Unreadable("a run has 'events' or 'spans', not both. Remove one.")
        fields["spans"] = events
    run = Run(**fields)
    if run.sources and _is_one_passage(row, column := plan.fields["sources"][0], run):
        run.sources = [Source("1", row[column].strip())]

    for number, column in plan.passages:
        if passage := (v.take(row, column, v.text) or "").strip():
            run.sources = run.sources or []
            run.sources.append(Source(number, passage))
    unknown = {key: row[key] for key in plan.unknown if _is_metadata(key, row[key])}
    if unknown:
        run.metadata = unknown | (run.metadata or {})
    run.grader = run.grader.casefold() if run.grader else plan.grader
    if run.grader in _OBJECT_GRADERS:
        run.expected = v.structure(run.expected)
    if run.success is not None and run.graded_by is None:
        run.graded_by = REPORTED
    if run.failure_stage is not None and run.root_cause is None:
        raise v.Unreadable("a stage needs a 'root_cause'. Give both, or neither.", "failure_stage")
    if run.total_tokens is not None and (run.overhead_tokens or 0) > run.total_tokens:
        raise v.Unreadable(
            "it is a part of 'total_tokens', so it cannot be more.", "overhead_tokens"
        )
    return run


def _is_one_passage(row: Mapping[str, Any], column: str, run: Run) -> bool:
    """Of text with line breaks: by what the run cites, or else by the column's name."""
    if not is_unmarked_lines(row[column]) or run.claims or set(run.gold_source_ids or ()) - {"1"}:
        return False
    later = cites_a_later_source(run.output)
    return not v.folded(column).endswith(("s", "retrievalcontext")) if later is None else not later


def _is_metadata(key: str, value: Any) -> bool:
    """An export's `scores` are a record of the past, and no part of the run."""
    if key == "scores" and isinstance(value, list):
        return not all(isinstance(score, dict) and "metric" in score for score in value)
    return value is not None


def _are_runs(held: Any) -> bool:
    if not isinstance(held, list) or len(held) < 2 or not isinstance(held[0], dict):
        return False
    fields = plan_for(tuple(map(str, held[0])), (), False).fields
    return "output" in fields or any(v.folded(str(key)).endswith("id") for key in held[0])


def _no_output(row: Mapping[str, Any], plan: ColumnPlan) -> str:
    shown = listed([repr(column[:40]) for column in row], 30) or "none"
    example = plan.unknown[-1][:40] if len(plan.unknown) == 1 else "COLUMN"
    if paths := text_paths(row):
        shown += f", with text at {', '.join(paths)}"
        example = "PATH"
    if column := next((name for name, held in row.items() if _are_runs(held)), None):
        shown += (
            f". If each item of {column[:40]!r} is a run, save them one a line, with any failed "
            "ones that are listed apart: a path reads only one of them"
        )
    return (
        f"there is no 'output' or 'events'. The columns are: {shown}. If one holds the answer, "
        f"name it with --map output={example}. If this run crashed, give it the status "
        "'crashed'. If these are tasks, pass them with --tasks. "
        "Otherwise this is no format that pentad knows (see docs/formats.md)."
    )


def run_to_mapping(run: Run) -> dict[str, Any]:
    """The run in JSON's types, without its unknown fields. `run_from_mapping` reads it back."""
    bare = dataclasses.replace(run, spans=run.events, verdicts=None, grades=None)
    mapping: dict[str, Any] = _plain(bare)
    mapping.setdefault("output", None)
    if spans := mapping.pop("spans"):
        mapping["spans"] = spans
    return mapping


def _plain(value: Any) -> Any:
    if isinstance(value, str | int | float | dict):
        return value
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, datetime):
        return value.isoformat()
    if dataclasses.is_dataclass(value):
        return {
            field.name: _plain(item)
            for field in dataclasses.fields(value)
            if (item := getattr(value, field.name)) is not None
            and not (item is False and field.default is False)
        }
    return value
