"""Objects that hold a question or an answer among other things, and are neither themselves."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import Any

from pentad.formats import values as v

QUESTION_KEYS = (
    *("question", "query", "user_input", "user_query", "user_message", "input", "inputs"),
    *("prompt", "message", "messages", "text", "content"),
)
ANSWER_KEYS = (
    *("answer", "final_answer", "response", "output", "outputs", "final_output", "output_text"),
    *("generation", "completion", "reply", "result", "content", "text", "message", "messages"),
)
_PASSAGE_KEYS = ("retrieved_contexts", "contexts", "source_documents", "documents", "context")
_PLUMBING = ("args", "kwargs", "choices", "candidates", "generations")


def opened(value: Any, keys: tuple[str, ...]) -> Any:
    """For a tool that is known to wrap what an application took or gave in an object."""
    if isinstance(value, str) and not isinstance(inner := v.structure(value), str):
        value = inner
    while isinstance(value, dict) and not {"role", "type", "lc", "object"} & value.keys():
        filled = {key: item for key, item in value.items() if item not in (None, [], {})}
        if value.keys() == {"args", "kwargs"}:  # of a decorated function
            args = value["args"] if isinstance(value["args"], list) else []
            filled = {str(at): arg for at, arg in enumerate(args)} | v.part(value, "kwargs")
        key = next((key for key in keys if key in filled), None)
        if key is None and (len(filled) > 1 or filled.keys() & _PLUMBING):
            break
        value = filled[key] if key else next(iter(filled.values()), None)
    return value


def passages_in(*envelopes: Any) -> list[Any] | None:
    for envelope in map(v.structure, envelopes):
        for key in _PASSAGE_KEYS if isinstance(envelope, dict) else ():
            found = v.structure(envelope.get(key))
            if found and isinstance(found, str | list):
                return documents(found)
    return None


def documents(value: Any) -> list[Any]:
    """Numbered by their place, as an answer cites them, whatever ids their store gave them."""
    found = []
    for item in value if isinstance(value, list) else [value]:
        fields = item.get("kwargs", item) if isinstance(item, dict) else item
        if isinstance(fields, dict):
            fields = fields.get("page_content") or fields.get("text") or fields.get("content")
        found.append({"text": v.text(fields or item)})
    return found


def is_envelope(value: Any, keys: tuple[str, ...], depth: int = 3) -> bool:
    """Whether a key within it is named as the thing itself would be."""
    if isinstance(value, list):
        return any(is_envelope(item, keys, depth - 1) for item in value[:1] if depth)
    if not isinstance(value, dict) or not depth:
        return False
    return any(
        key in keys or key in _PLUMBING or is_envelope(item, keys, depth - 1)
        for key, item in value.items()
    )


def text_paths(row: Mapping[str, Any]) -> list[str]:
    """The first few `--map` paths that lead to text within the row's lists and objects."""
    nested = ((name, v.structure(value)) for name, value in row.items())
    paths = (_paths(name, value, 6) for name, value in nested if isinstance(value, dict | list))
    return list(islice((path for some in paths for path in islice(some, 4)), 12))


def _paths(path: str, value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, str):
        yield path[:200]
    elif depth and value and isinstance(value, list):
        yield from _paths(f"{path}.{-1 if value[1:] else 0}", value[-1], depth - 1)
    elif depth and isinstance(value, dict):
        said = (*QUESTION_KEYS, *ANSWER_KEYS)
        for key in sorted(value, key=lambda key: (key not in said, not _may_hold(value[key], key))):
            yield from _paths(f"{path}.{key}", value[key], depth - 1)


def _may_hold(value: Any, key: str) -> bool:
    """So that a path to the text comes before those to ids and labels."""
    return is_envelope({key: value}, (*QUESTION_KEYS, *ANSWER_KEYS), 4)
