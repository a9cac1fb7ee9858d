"""TruLens's table of records, which writes 0 for what it does not know."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs import translated as t
from pentad.formats.runs.envelopes import QUESTION_KEYS, opened

_NO_METADATA = ("latency", "total_cost", "ts", "conversation_id", "num_events")


def recognises(columns: Mapping[str, str]) -> bool:
    return columns.keys() >= {"recordid", "recordjson", "appid", "input", "output"}


def read(row: Mapping[str, Any]) -> t.Translated:
    row = {name.lower().replace(" ", "_"): cell for name, cell in row.items()}
    others = {n: row[n] for n in row if n not in _NO_METADATA and not n.endswith("_json")}
    ending, unanswered = t.traced_answer("output", row.get("output") or None, None)
    cost = v.take(row, "total_cost", v.amount)
    fields = {
        "input": opened(row.get("input"), QUESTION_KEYS),
        "thread_id": row.get("conversation_id"),
        "started_at": row.get("ts"),
        "latency_ms": v.take(row, "latency", v.milliseconds),
        "total_tokens": v.take(row, "total_tokens", v.count) or None,
        "cost_usd": cost if cost and row.get("cost_currency") in (None, "USD") else None,
    }
    return t.Translated(others | fields | ending, unanswered=unanswered)
