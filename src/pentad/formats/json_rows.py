"""The rows of JSON: its records, the lists that a document wraps, or a table saved by column."""

import json
from collections.abc import Iterator
from typing import Any

from pentad.formats.input_file import InputFile
from pentad.formats.json_text import json_values
from pentad.formats.runs import column_names as names
from pentad.formats.runs.chat import is_message
from pentad.formats.runs.conversation import messages_in
from pentad.formats.shapes import all_shapes, shape_of
from pentad.formats.tables.rows import IsKnown
from pentad.formats.values import folded
from pentad.model.errors import InputError

_WRAPPERS = ("runs", "testcases", "goldens", "tasks", "rows", "data", "results", "items")


def json_rows(file: InputFile, is_known: IsKnown, *, is_mapped: bool) -> Iterator[tuple[str, Any]]:
    if (
        is_message(file.first)
        and not is_mapped
        and names.ANSWER_FIELDS.isdisjoint(_fields(file.first))
    ):
        yield from _bare_conversations(file)
        return
    paths = _wrapped_lists(file.first, is_known)
    for where, record in file.records():
        document = record if isinstance(record, dict) else {}
        if not paths and (columns := _columns(document, where, is_known)) is not None:
            for number, cells in enumerate(zip(*columns.values(), strict=True), 1):
                yield f"{where}, row {number}", dict(zip(columns, cells, strict=True))
        elif not paths and _is_keyed(document):
            for key, row in document.items():
                yield (
                    f"{where}, '{key[:40]}'",
                    row if "task_id" in _fields(row) else {"id": key} | row,
                )
        elif not paths:
            is_chat = isinstance(record, list) and messages_in(record)
            yield where, {"messages": record} if is_chat else record
        for path in paths:
            if not isinstance(rows := names.with_nested(document, [path]).get(path), list):
                raise InputError(f"{where}: it has no list '{path}', as the first object has.")
            for number, row in enumerate(rows, 1):
                yield f"{file.name}, '{path}' item {number}", row


def _bare_conversations(file: InputFile) -> Iterator[tuple[str, Any]]:
    """A list of messages is one conversation, and each line may hold one."""
    file.check_held(file.size)
    if not file.is_json_list:
        raise InputError(
            f"{file.name}: each line is one message, so it cannot be told where a conversation "
            'ends. Write one a line, as {"messages": […]}.'
        )
    text = file.content().decode(json.detect_encoding(file.head), "replace")
    for number, messages in enumerate(json_values(text, file.name, file.limits), 1):
        yield f"{file.name}, list {number}", {"messages": messages}


def _wrapped_lists(document: dict[str, Any], is_known: IsKnown) -> list[str]:
    """Of an object that only wraps the rows, as {"test_cases": […]} does."""
    fields = _fields(document)
    if "input" in fields or not names.ANSWER_FIELDS.isdisjoint(fields):
        return []
    for shape in all_shapes():
        paths = getattr(shape, "LISTS", ())
        held = names.with_nested(document, paths)
        lists = [path for path in paths if isinstance(held.get(path), list)]
        if any(shape_of(row) is shape for path in lists for row in held[path][:1]):
            return lists
    lists = [
        key
        for key, value in document.items()
        if folded(key) in _WRAPPERS and isinstance(value, list)
        if all(isinstance(item, dict) and _is_row(item, is_known) for item in value)
    ]
    return lists if len(lists) == 1 else []


def _is_keyed(document: dict[str, Any]) -> bool:
    """Rows under their ids, as OpenCompass and pandas's `orient="index"` write them."""
    rows = document.values()
    if not all(isinstance(row, dict) for row in rows) or _fields(document):
        return False
    has_ids = all(any(map(str.isdigit, key)) for key in document)
    return has_ids and any("output" in _fields(row) for row in rows)


def _fields(document: dict[str, Any]) -> dict[str, Any]:
    return names.plan_for(tuple(document), (), False).fields


def _is_row(item: dict[str, Any], is_known: IsKnown) -> bool:
    ends = (key.rpartition(".")[2] for key in item)  # of flattened names, as `inputs.query`
    return any(map(is_known, [*item, *ends])) or bool(shape_of(item) or messages_in(item))


def _columns(document: dict[str, Any], where: str, is_known: IsKnown) -> dict[str, Any] | None:
    """As Hugging Face's `to_dict` and pandas's `to_json` write a table."""
    if not all(isinstance(value, list | dict) for value in document.values()):
        return None
    if document.keys() - {"index"} == {"columns", "data"}:
        header, rows = document["columns"], document["data"]
        if not isinstance(header, list) or not isinstance(rows, list):
            return None
        if not all(isinstance(row, list) and len(row) == len(header) for row in rows):
            return None
        return {str(name): [row[at] for row in rows] for at, name in enumerate(header)}
    columns = {name: _cells(value) for name, value in document.items()}
    fields = _fields(document)
    telling = [fields[field][0] for field in ("input", "output") if field in fields]
    if "input" not in fields and (len(columns) < 2 or not any(map(is_known, columns))):
        return None
    if not telling and not any(isinstance(value, dict) for value in document.values()):
        return None
    if None in columns.values() or any(_is_one_chat(document[name]) for name in telling):
        return None
    if len({len(cells or ()) for cells in columns.values()}) > 1:
        if "input" not in fields:
            return None
        lengths = ", ".join(f"{name[:40]!r} {len(c or ()):,}" for name, c in columns.items())
        raise InputError(
            f"{where}: it is a table by column, and their lengths differ: {lengths[:400]}."
        )
    return columns


def _cells(column: Any) -> list[Any] | None:
    if isinstance(column, dict) and column and all(key.isdigit() for key in column):
        return list(column.values())
    return column if isinstance(column, list) else None


def _is_one_chat(column: Any) -> bool:
    return isinstance(column, list) and messages_in(column) is column
