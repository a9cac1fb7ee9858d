"""MLflow's tracing, which writes each of its attributes as JSON."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import SEVERAL, Table

KINDS = {"LLM": "llm", "CHAT_MODEL": "llm", "TOOL": "tool", "RETRIEVER": "retriever"}
_KINDS = KINDS | {"AGENT": "agent", "EMBEDDING": "embedding", "GUARDRAIL": "check"}


def _usage(value: Any) -> dict[str, Any]:
    sent = v.mapping(value)
    counts = {name: sent.get(name) for name in ("input_tokens", "output_tokens", "total_tokens")}
    counts["cached_tokens"] = sent.get("cache_read_input_tokens")
    counts["cache_writes"] = sent.get("cache_creation_input_tokens")
    return {name: v.count(n) for name, n in counts.items() if n is not None}


KEYS: Table = {
    "mlflow.spanType": ("kind", lambda name: _KINDS.get(v.json_text(name), "other")),
    "mlflow.spanInputs": ("raw_input", v.json_text),
    "mlflow.spanOutputs": ("raw_output", v.json_text),
    "mlflow.llm.model": ("model", lambda name: v.label(v.json_text(name))),
    "mlflow.chat.tokenUsage": (SEVERAL, _usage),
}
