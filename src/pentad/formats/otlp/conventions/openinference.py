"""OpenInference, which flattens its messages and documents."""

from typing import Any

from pentad.formats.chat_words import CALLS, PROVIDERS_CALLS, RESULTS, THINKING
from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table
from pentad.formats.otlp.messages import Message, message, tool_call
from pentad.model.run import Source

_KINDS = {
    "LLM": "llm",
    "TOOL": "tool",
    "AGENT": "agent",
    "RETRIEVER": "retriever",
    "EMBEDDING": "embedding",
    **dict.fromkeys(("CHAIN", "PROMPT"), "other"),
    **dict.fromkeys(("GUARDRAIL", "EVALUATOR"), "check"),
}
_UNSAID = THINKING | CALLS | PROVIDERS_CALLS | RESULTS


def _messages(numbered: dict[str, Any]) -> list[Message]:
    return [_message(item["message"]) for item in v.in_order(numbered)]


def _message(sent: dict[str, Any]) -> Message:
    content = sent.get("content")
    if "contents" in sent:
        parts = [part["message_content"] for part in v.in_order(sent["contents"])]
        said = [part for part in parts if part.get("type") not in _UNSAID]
        if said and (content is None or len(said) < len(parts)):
            content = "\n".join(part.get("text", f"[{part.get('type')}]") for part in said)
    calls = []
    for item in v.in_order(sent.get("tool_calls")):
        call_id, function = item["tool_call"].get("id"), item["tool_call"].get("function", {})
        calls.append(tool_call(call_id, function.get("name"), function.get("arguments")))
    if "function_call_name" in sent:
        arguments = sent.get("function_call_arguments_json")
        calls.append(tool_call(None, sent["function_call_name"], arguments))
    return message(sent.get("role"), content, calls, sent.get("tool_call_id"), sent.get("name"))


def _documents(numbered: dict[str, Any]) -> list[Source]:
    documents = [item["document"] for item in v.in_order(numbered)]
    return [
        v.source(place, found.get("id"), found.get("content"), found.get("metadata"))
        for place, found in enumerate(documents, 1)
    ]


KEYS: Table = {
    "openinference.span.kind": ("kind", lambda name: _KINDS[name.upper()]),
    # On a model span these are the request and the reply, and repeat the messages.
    "input.value": ("raw_input", v.text),
    "output.value": ("raw_output", v.text),
    "input.mime_type": ("input_type", str),
    "output.mime_type": ("output_type", str),
    "llm.model_name": ("model", v.label),
    "embedding.model_name": ("model", v.label),
    "llm.provider": ("provider", v.label),
    "llm.system": ("provider", v.label),
    "llm.token_count.prompt": ("input_tokens", v.count),
    "llm.token_count.completion": ("output_tokens", v.count),
    "llm.token_count.total": ("total_tokens", v.count),
    "llm.token_count.prompt_details.cache_read": ("cached_tokens", v.count),
    "llm.cost.total": ("cost", v.amount),
    "llm.prompt_template.version": ("prompt_version", v.label),
    "tool.name": ("tool_name", v.label),
    "tool.description": ("description", v.text),
    "tool.id": ("call_id", v.label),
    "tool_call.id": ("call_id", v.label),
    "agent.name": ("agent", v.label),
    "metadata": ("metadata", v.mapping),
    "session.id": ("trace.thread_id", v.label),
    "tag.tags": ("trace.tags", v.texts),
    "llm.input_messages.": ("input_messages", _messages),
    "llm.output_messages.": ("output_messages", _messages),
    "retrieval.documents.": ("documents", _documents),
}
