"""OpenTelemetry's GenAI conventions, with what pydantic-ai adds to them."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table
from pentad.formats.otlp.messages import Message, last_request, message, tool_call
from pentad.model.run import Source

ENVIRONMENT_KEYS = ("deployment.environment.name", "deployment.environment")
_KINDS = {
    **dict.fromkeys(("chat", "text_completion", "generate_content"), "llm"),
    **dict.fromkeys(("invoke_agent", "invoke_workflow"), "agent"),
    "execute_tool": "tool",
    "retrieval": "retriever",
    "embeddings": "embedding",
    "create_agent": "set_up",
}


def messages(value: Any) -> list[Message]:
    found = []
    for sent in v.records(value):
        said, calls, results = [], [], []
        for part in sent.get("parts") or ():
            kind = part.get("type")
            if kind == "tool_call":
                calls.append(tool_call(part.get("id"), part.get("name"), part.get("arguments")))
            elif kind == "tool_call_response":
                result = part.get("response", part.get("result"))
                results.append(message("tool", result, (), part.get("id"), part.get("name")))
            elif kind == "text":
                said.append(v.text(part.get("content", part.get("text", ""))))
            elif kind not in ("reasoning", "thinking"):
                said.append(f"[{kind}]")  # a picture, say, which is not stored
        found += results
        if said or calls or not results:
            content = "\n".join(said) if said else sent.get("content")
            found.append(message(sent["role"], content, calls, name=sent.get("name")))
    return found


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
    "gen_ai.input.messages": ("input_messages", messages),
    "gen_ai.output.messages": ("output_messages", messages),
    "gen_ai.tool.name": ("tool_name", v.label),
    "gen_ai.tool.description": ("description", v.text),
    "gen_ai.tool.call.id": ("call_id", v.label),
    "gen_ai.tool.call.arguments": ("input", v.text),
    "gen_ai.tool.call.result": ("output", v.text),
    "gen_ai.retrieval.query.text": ("input", v.text),
    "gen_ai.retrieval.documents": ("documents", _documents),
    "gen_ai.agent.name": ("agent", v.label),
    "gen_ai.agent.description": ("description", v.text),
    "gen_ai.conversation.id": ("trace.thread_id", v.label),
    "user.id": ("trace.user_id", v.label),
    "enduser.id": ("trace.user_id", v.label),
    **dict.fromkeys(ENVIRONMENT_KEYS, ("trace.environment", v.label)),
    # pydantic-ai. An agent's `all_messages` repeats what its model spans hold.
    "operation.cost": ("cost", v.amount),
    "agent_name": ("agent", v.label),
    "tool_arguments": ("input", v.text),
    "tool_response": ("output", v.text),
    "final_result": ("output", v.text),
    "pydantic_ai.all_messages": ("input", lambda value: last_request(messages(value))),
    "logfire.json_schema": ("unused", str),
    "logfire.msg": ("unused", str),
}
