"""Arguments, results and stated fields as span attributes. Nothing here raises on a value."""

from collections.abc import Mapping
from typing import Any

import orjson

LONGEST_VALUE = 1_000_000  # characters
_TEXT_KEYS = ("text", "content", "page_content")

# What `trace.set` takes: the attribute for each, and whether it is sent as JSON.
STATED = {
    **{name: (f"confident.trace.{name}", False) for name in ("thread_id", "user_id")},
    "environment": ("confident.trace.environment", False),
    "tags": ("confident.trace.tags", True),
    "metadata": ("confident.trace.metadata", True),
    "expected": ("confident.trace.expected_output", True),
    "input": ("confident.span.input", True),
    "output": ("confident.span.output", True),
    "model": ("gen_ai.request.model", False),
    "input_tokens": ("gen_ai.usage.input_tokens", False),
    "output_tokens": ("gen_ai.usage.output_tokens", False),
    "cached_tokens": ("gen_ai.usage.cache_read.input_tokens", False),
    "cost_usd": ("gen_ai.usage.cost", False),
}


def encoded(value: Any) -> str:
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_SERIALIZE_NUMPY
    try:
        text = orjson.dumps(value, default=_plain, option=options).decode()
    except orjson.JSONEncodeError:  # a cycle, a huge number or half a character
        text = value if isinstance(value, str) else _shown(value)
        text = orjson.dumps(text.encode(errors="replace").decode()).decode()
    if len(text) <= LONGEST_VALUE:
        return text
    whole = value if isinstance(value, str) else text
    return whole[:LONGEST_VALUE].encode(errors="replace").decode() + " […]"


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset | tuple):
        return list(value)
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    return _shown(value)


def _shown(value: Any) -> str:
    try:
        return repr(value)
    except Exception:
        return f"<{type(value).__name__}>"


def documents(found: Any) -> str | None:
    """A retriever's result: texts, or mappings or objects with a text and perhaps an id."""
    if isinstance(found, str):
        found = [found] if found.strip() else []
    if not isinstance(found, list | tuple):
        return None
    try:
        return encoded([_document(item) for item in found])
    except Exception:
        return None


def _document(item: Any) -> dict[str, Any]:
    if isinstance(item, tuple) and item:  # a document with its score
        item = item[0]

    def field(*names: str) -> Any:
        values = (
            item.get(n) if isinstance(item, Mapping) else getattr(item, n, None) for n in names
        )
        return next((v for v in values if v is not None and not callable(v)), None)

    text = field(*_TEXT_KEYS)
    return {
        "id": field("id", "doc_id"),
        "content": item if text is None else text,
        "title": field("title"),
        "url": field("url"),
    }
