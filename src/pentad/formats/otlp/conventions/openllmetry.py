"""OpenLLMetry's own attributes, and the older GenAI names that it still sends."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import SEVERAL, Table
from pentad.formats.otlp.messages import Message, message, tool_call

_ENTITIES = {"agent": "agent", "tool": "tool", "workflow": "other", "task": "other"}
_REQUESTS = {"chat": "llm", "completion": "llm", "embedding": "embedding"}
_STEP_TAGS = ("seq:step:", "graph:step:", "map:key:", "langsmith:")
_WRAPPED_INPUTS = ('{"input', '{"query"')


def _messages(numbered: dict[str, Any]) -> list[Message]:
    found = []
    for sent in v.in_order({key: item for key, item in numbered.items() if key.isdigit()}):
        asked = v.in_order(sent.get("tool_calls"))
        if not asked and type(sent.get("function_call")) is dict:
            asked = [sent["function_call"]]
        calls = [tool_call(c.get("id"), c.get("name"), c.get("arguments")) for c in asked]
        content = sent.get("content", sent.get("user"))
        found.append(message(sent.get("role"), content, calls, sent.get("tool_call_id")))
    if not found:
        raise ValueError("no messages")
    return found


def _reply(numbered: dict[str, Any]) -> dict[str, Any]:
    """Its calls count also where newer attributes give the reply without them."""
    reply = _messages(numbered)
    calls = [call for each in reply for call in each.get("tool_calls", ())]
    return {"output_messages": reply, "calls": calls or None}


def users_tags(tags: Any) -> list[str] | None:
    """Without those that LangChain gives each step."""
    return [tag for tag in v.texts(tags) if tag and not tag.startswith(_STEP_TAGS)] or None


def _input(value: Any) -> dict[str, Any]:
    """LangChain's instrumentor puts a step's tags and metadata beside its input."""
    sent = v.parsed(value) if type(value) is str and value.startswith(_WRAPPED_INPUTS) else None
    if type(sent) is not dict or not sent.keys() >= {"tags", "metadata", "kwargs"}:
        return {"raw_input": v.json_text(value)}
    given = sent.get("inputs") or sent.get("input_str") or sent.get("query") or ""
    return {"raw_input": v.text(given), "trace.tags": users_tags(sent["tags"] or [])}


def _output(value: Any) -> str:
    sent = v.parsed(value) if type(value) is str and value.startswith('{"output') else None
    if type(sent) is dict and len(sent) == 2 and "kwargs" in sent:
        return v.text(next(iter(sent.values())))
    return v.json_text(value)


KEYS: Table = {
    "traceloop.span.kind": ("kind", _ENTITIES.__getitem__),
    "llm.request.type": ("kind", _REQUESTS.__getitem__),
    "traceloop.entity.name": ("entity", v.label),
    "traceloop.entity.input": (SEVERAL, _input),
    "traceloop.entity.output": ("raw_output", _output),
    "gen_ai.task.input": ("raw_input", v.text),
    "gen_ai.task.output": ("raw_output", v.text),
    "gen_ai.prompt": ("raw_input", v.text),
    "gen_ai.completion": ("raw_output", v.text),
    "gen_ai.usage.prompt_tokens": ("input_tokens", v.count),
    "gen_ai.usage.completion_tokens": ("output_tokens", v.count),
    "llm.usage.total_tokens": ("total_tokens", v.count),
    # Named as by a provider whose input count leaves them out.
    "gen_ai.usage.cache_read_input_tokens": ("cache_reads_apart", v.count),
    "gen_ai.usage.cache_creation_input_tokens": ("cache_writes_apart", v.count),
    "gen_ai.usage.cache_write_input_tokens": ("cache_writes_apart", v.count),
    "traceloop.prompt.key": ("prompt_alias", v.label),
    "traceloop.prompt.version": ("prompt_version", v.label),
    "traceloop.association.properties.thread_id": ("trace.thread_id", v.label),
    "traceloop.association.properties.session_id": ("trace.thread_id", v.label),
    "traceloop.association.properties.conversation_id": ("trace.thread_id", v.label),
    "traceloop.association.properties.chat_id": ("trace.thread_id", v.label),
    "traceloop.association.properties.user_id": ("trace.user_id", v.label),
    # Laminar's, which grew out of it.
    "lmnr.association.properties.session_id": ("trace.thread_id", v.label),
    "lmnr.association.properties.user_id": ("trace.user_id", v.label),
    "gen_ai.prompt.": ("input_messages", _messages),
    "gen_ai.completion.": (SEVERAL, _reply),
    "traceloop.association.properties.": ("metadata", v.mapping),
}
