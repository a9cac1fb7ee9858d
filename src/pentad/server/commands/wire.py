"""Arguments and answers as JSON. They are read back by their annotations, with pydantic."""

from dataclasses import fields, is_dataclass
from typing import Annotated, Any

import orjson
from pydantic import PlainValidator

from pentad.formats.runs.run_file import run_from_mapping, run_to_mapping
from pentad.model.errors import InputError
from pentad.model.run import Located, Run
from pentad.text.masking import storable

Row = dict[str, Any]


# A run travels as the run file has it, so that it is checked as an upload is, and names no file.
def _run(row: Any) -> Run:
    return run_from_mapping(row, "The run", trusted=False, task=True)


def _task(sent: Any) -> Located:
    match sent:
        case {"run": row, "where": str(where)}:
            return Located(run_from_mapping(row, where, trusted=False, task=True), where)
    raise ValueError("a task has `run` and `where`")


SentRun = Annotated[Run, PlainValidator(_run)]
Task = Annotated[Located, PlainValidator(_task)]


def encoded(value: Any) -> bytes:
    options = orjson.OPT_PASSTHROUGH_DATACLASS | orjson.OPT_SERIALIZE_NUMPY
    try:
        return orjson.dumps(value, default=_plain, option=options)
    except TypeError as error:
        raise InputError(f"This cannot be sent to a server: {error.__cause__ or error}.") from error


def _plain(value: Any) -> Any:
    if isinstance(value, Run):
        return storable(run_to_mapping(value))
    if is_dataclass(value):  # a field with no repr is one that `STAYS`
        return {f.name: getattr(value, f.name) if f.repr else None for f in fields(value)}
    if isinstance(value, tuple | set):
        return list(value)
    raise TypeError(f"A {type(value).__name__} is no JSON")
