"""OpenTelemetry's GenAI conventions, with what pydantic-ai adds to them."""

import re
from typing import Any

from pentad.formats.otlp import chat
from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import SEVERAL, Table
from pentad.formats.otlp.messages import last_request
from pentad.model.run import Source

ENVIRONMENT_KEYS = ("deployment.environment.name", "deployment.environment")
_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content"), "llm"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), "agent"),
    "execute_tool": "tool",
    **dict.fromkeys(("retrieval", "vector_db_retrieve"), "retriever"),
    **dict.fromkeys(("execute_task", "agent_step", "execute_event_loop_cycle"), "other"),
    "embeddings": "embedding",
    "create_agent": "set_up",
}


def _reply(value: Any) -> dict[str, Any]:
    sent = v.records(value)
    reply = chat.messages(sent)
    reason = sent[-1].get("finish_reason") if sent else None
    return {"output_messages": reply, "finish_reason": reason if type(reason) is str else None}


def _thread(value: Any) -> str | None:
    """The id of the previous response, which some send here, differs at every call."""
    if re.fullmatch("resp_[0-9a-f]+", str(value)):
        raise ValueError("not a conversation")
    return v.label(value)


def _request(value: Any) -> str | None:
    return last_request(chat.messages(value))


def _instructions(value: Any) -> str:
    parts = v.listed(value)
    return "\n".join(v.text(p["content"] if isinstance(p, dict) else p) for p in parts)


def _documents(value: Any) -> list[Source]:
    return [
        v.source(place, found.get("id"), found.get("content", found.get("text")), found)
        for place, found in enumerate(v.records(value), 1)
    ]


KEYS: Table = {
    "gen_ai.operation.name": ("kind", _KINDS.__getitem__),
    "gen_ai.response.model": ("model", v.label),
    "gen_ai.request.model": ("model", v.label),
    "gen_ai.provider.name": ("provider", v.label),
    "gen_ai.system": ("provider", v.label),
    "gen_ai.usage.input_tokens": ("input_tokens", v.count),
    "gen_ai.usage.output_tokens": ("output_tokens", v.count),
    "gen_ai.usage.total_tokens": ("total_tokens", v.count),
    "gen_ai.usage.cache_read.input_tokens": ("cached_tokens", v.count),
    "gen_ai.usage.details.cache_read_tokens": ("cached_tokens", v.count),
    "gen_ai.usage.cost": ("cost", v.amount),
    "gen_ai.system_instructions": ("instructions", _instructions),
    "gen_ai.input.messages": ("input_messages", chat.messages),
    "gen_ai.output.messages": (SEVERAL, _reply),
    "gen_ai.tool.name": ("tool_name", v.label),
    "gen_ai.tool.description": ("description", v.text),
    "gen_ai.tool.call.id": ("call_id", v.label),
    "gen_ai.tool.call.arguments": ("input", v.text),
    "gen_ai.tool.call.result": ("output", v.text),
    "gen_ai.retrieval.query.text": ("input", v.text),
    "gen_ai.retrieval.documents": ("documents", _documents),
    "gen_ai.agent.name": ("agent", v.label),
    "gen_ai.agent.description": ("description", v.text),
    "gen_ai.conversation.id": ("trace.thread_id", _thread),
    "user.id": ("trace.user_id", v.label),
    "enduser.id": ("trace.user_id", v.label),
    **dict.fromkeys(ENVIRONMENT_KEYS, ("trace.environment", v.label)),
    # pydantic-ai. An agent's `all_messages` repeats what its model spans hold.
    "operation.cost": ("cost", v.amount),
    "agent_name": ("agent", v.label),
    "tool_arguments": ("input", v.text),
    "tool_response": ("output", v.text),
    "final_result": ("output", v.text),
    "pydantic_ai.all_messages": ("input", _request),
    "pydantic_ai.tool.deferral.name": ("paused", bool),
    "logfire.json_schema": ("unused", str),
    "logfire.msg": ("unused", str),
}
