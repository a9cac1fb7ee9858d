"""The Langfuse SDK, which sends its observations as spans."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import SEVERAL, Table
from pentad.formats.otlp.raw import RawSpan

LEVEL = "langfuse.observation.level"
_OUTPUT = "langfuse.observation.output"
_KINDS = {
    **{kind: kind for kind in ("agent", "tool", "retriever", "embedding")},
    **dict.fromkeys(("span", "chain", "event"), "other"),
    **dict.fromkeys(("guardrail", "evaluator"), "check"),
    "generation": "llm",
}


def mend(raw: RawSpan) -> None:
    """At the level ERROR, JavaScript's SDK sets no status, and logs the error as the output."""
    if raw.attributes[LEVEL] != "ERROR":
        return
    told = raw.attributes.get("langfuse.observation.status_message")
    raw.failed, raw.status_message = True, raw.status_message or v.text(told or "")
    if type(output := v.parsed(raw.attributes.get(_OUTPUT))) is dict and output.keys() == {"error"}:
        raw.status_message = raw.status_message or v.text(output["error"])
        raw.attributes["langfuse.observation.error"] = raw.attributes.pop(_OUTPUT)


def _usage(value: Any) -> dict[str, Any]:
    """As OpenAI states it, or in kinds that do not overlap, such as `input_cache_read`."""
    sent = v.mapping(value)
    counts = {key: v.count(n) or 0 for key, n in sent.items() if type(n) is int}

    def of(*words: str) -> int | None:
        found = [n for key, n in counts.items() if all(word in key for word in words)]
        return sum(found) if found else None

    details = sent.get("prompt_tokens_details") or sent.get("input_tokens_details") or {}
    cached = v.count(details.get("cached_tokens") or 0)
    return {
        "input_tokens": counts.get("prompt_tokens", of("input")),
        "output_tokens": counts.get("completion_tokens", of("output")),
        "total_tokens": of("total"),
        "cached_tokens": cached or of("cache_read") or of("cached"),
        "cache_writes": of("cache_creation"),
    }


def _cost(value: Any) -> float | None:
    sent = v.mapping(value)
    return v.amount(sent["total"] if "total" in sent else sum(sent.values())) if sent else None


def _metadata(value: Any) -> dict[str, Any]:
    return {key: v.parsed(each) for key, each in v.mapping(value).items()}


KEYS: Table = {
    "langfuse.observation.type": ("kind", lambda name: _KINDS[name.lower()]),
    "langfuse.observation.input": ("raw_input", v.json_text),
    _OUTPUT: ("raw_output", v.json_text),
    "langfuse.trace.input": ("trace.raw_input", v.json_text),
    "langfuse.trace.output": ("trace.raw_output", v.json_text),
    "langfuse.observation.model.name": ("model", v.label),
    "langfuse.observation.usage_details": (SEVERAL, _usage),
    "langfuse.observation.cost_details": ("cost", _cost),
    "langfuse.observation.prompt.name": ("prompt_alias", v.label),
    "langfuse.observation.prompt.version": ("prompt_version", v.label),
    "langfuse.version": ("prompt_version", v.label),
    "langfuse.trace.name": ("trace.name", v.label),
    "langfuse.trace.tags": ("trace.tags", v.texts),
    "langfuse.session.id": ("trace.thread_id", v.label),
    "langfuse.user.id": ("trace.user_id", v.label),
    "langfuse.environment": ("trace.environment", v.label),
    "langfuse.release": ("trace.release", v.label),
    # The SDK exports no span that is not about a model, so this one's parent never comes.
    "langfuse.internal.is_app_root": ("is_root", bool),
    "langfuse.internal.as_root": ("is_root", bool),
    "langfuse.trace.metadata": ("trace.metadata", _metadata),
    "langfuse.observation.metadata": ("metadata", _metadata),
    "langfuse.trace.metadata.": ("trace.metadata", _metadata),
    "langfuse.observation.metadata.": ("metadata", _metadata),
}
