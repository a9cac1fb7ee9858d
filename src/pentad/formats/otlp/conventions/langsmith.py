"""LangSmith's export to OpenTelemetry. Its text is in `gen_ai.prompt` and `gen_ai.completion`."""

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table
from pentad.formats.otlp.conventions.openllmetry import users_tags

# Its `gen_ai.operation.name` calls a retriever an embedding, and a prompt template a chat.
_KINDS = {
    **{kind: kind for kind in ("llm", "tool", "retriever", "embedding")},
    **dict.fromkeys(("chain", "prompt", "parser"), "other"),
}

KEYS: Table = {
    "langsmith.span.kind": ("kind", lambda name: _KINDS[name.lower()]),
    "langsmith.span.tags": ("trace.tags", lambda tags: users_tags(tags.split(", "))),
    "langsmith.metadata.": ("metadata", v.mapping),
}
