"""Vercel's AI SDK. From version 7 it follows the GenAI conventions, but for its context."""

from pentad.formats.otlp import chat
from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table


def _kind(operation: str) -> str:
    if operation == "ai.toolCall":
        return "tool"
    if operation.endswith((".doGenerate", ".doStream")):
        return "llm"
    if operation.endswith(("Text", "Object")):
        return "agent"
    return "embedding" if operation.endswith(".doEmbed") else "other"


KEYS: Table = {
    "ai.operationId": ("kind", _kind),
    "ai.model.id": ("model", v.label),
    "ai.model.provider": ("provider", v.label),
    "ai.telemetry.functionId": ("entity", v.label),
    "ai.prompt": ("input_messages", chat.with_instructions),
    "ai.prompt.messages": ("input_messages", chat.messages),
    "ai.response.object": ("output", v.text),
    "ai.response.text": ("output", lambda text: v.text(text) or None),
    "ai.response.toolCalls": ("calls", chat.calls_in),
    "ai.toolCall.name": ("tool_name", v.label),
    "ai.toolCall.id": ("call_id", v.label),
    "ai.toolCall.args": ("input", v.text),
    "ai.toolCall.result": ("output", v.json_text),
    "ai.usage.inputTokens": ("input_tokens", v.count),
    "ai.usage.promptTokens": ("input_tokens", v.count),
    "ai.usage.outputTokens": ("output_tokens", v.count),
    "ai.usage.completionTokens": ("output_tokens", v.count),
    "ai.usage.totalTokens": ("total_tokens", v.count),
    "ai.usage.tokens": ("total_tokens", v.count),
    "ai.usage.cachedInputTokens": ("cached_tokens", v.count),
    "ai.usage.inputTokenDetails.cacheReadTokens": ("cached_tokens", v.count),
    "ai.usage.inputTokenDetails.cacheWriteTokens": ("cache_writes", v.count),
    "ai.telemetry.metadata.": ("metadata", v.mapping),
    "ai.settings.context.": ("metadata", v.mapping),
}
