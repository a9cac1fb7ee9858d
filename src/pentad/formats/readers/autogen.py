"""Dumps of AutoGen's `run_stream`: messages as plain objects, and a `TaskResult` to end a run."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from pentad.formats import values as v
from pentad.formats.input_file import InputFile
from pentad.formats.runs.autogen_run import AutoGenRun
from pentad.model.run import Located

NO_TASK_RESULT = "no_task_result"


def recognises(file: InputFile) -> bool:
    messages = file.first.get("messages")
    if _is_result(file.first) and isinstance(messages, list) and messages:
        return isinstance(messages[0], dict) and _is_message(messages[0])
    return _is_message(file.first) or file.first.get("type") == "TaskResult"


def _is_message(record: dict[str, Any]) -> bool:
    type_ = str(record.get("type")).partition("[")[0]
    return "source" in record and (type_.endswith(("Message", "Event")) or "models_usage" in record)


def _is_result(record: dict[str, Any]) -> bool:
    return record.get("type") == "TaskResult" or ("messages" in record and "source" not in record)


def read(file: InputFile) -> Iterator[Located]:
    """A file of one run is named for its task; several runs are numbered after the file."""
    runs = _runs(file)
    opening = list(islice(runs, 2))
    for number, located in enumerate(chain(opening, runs), 1):
        stem = file.stem if len(opening) == 1 else f"{file.stem}-{number}"
        located.run.task_id = located.run.task_id or stem
        yield located


def _runs(file: InputFile) -> Iterator[Located]:
    builder, start = AutoGenRun(), None
    for where, value in file.records():
        with v.reading(where):
            record = v.mapping(value) or {}
            if not _is_result(record):
                builder.feed(record)
                start = start or where
                continue
            if start is None:  # otherwise its messages repeat the stream
                v.each_record(record, "messages", builder.feed)
            builder.run.task_id = v.take(record, "task_id", v.label)
            run = builder.finish(v.take(record, "stop_reason", v.text))
        yield Located(run, start or where)
        builder, start = AutoGenRun(), None
    if start is not None:
        # A stream stops short where the team raised. A JSON list was written after the end.
        run = builder.finish(None, "completed" if file.is_json_list else "crashed")
        run.marks = [*(run.marks or []), NO_TASK_RESULT]
        yield Located(run, start)
