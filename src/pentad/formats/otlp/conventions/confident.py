"""`confident.*`: what the application says of its own spans and traces, for evaluation."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table

_KINDS = {"agent": "agent", "llm": "llm", "retriever": "retriever", "tool": "tool"}


def _calls(value: Any) -> list[dict[str, Any]]:
    """As the fields of a ToolCall. The client keeps whatever keys its user wrote."""
    if value in ("true", "false"):  # the Node client's flag that there are tool spans
        raise ValueError("not a list of calls")
    calls = [call if isinstance(call, dict) else {"name": call} for call in v.records(value)]
    return [
        {
            "name": v.text(call["name"]),
            "input_parameters": call.get("input_parameters", call.get("inputParameters")),
            "output": call.get("output"),
            **{key: v.text(call[key]) for key in ("description", "reasoning") if call.get(key)},
        }
        for call in calls
    ]


_ON_BOTH: Table = {
    "input": ("input", v.json_text),
    "output": ("output", v.json_text),
    "name": ("name", v.label),
    "metadata": ("metadata", v.mapping),
    "metric_collection": ("metric_collection", v.label),
    "expected_output": ("expected", v.json_text),
    "context": ("context", v.texts),
    "retrieval_context": ("retrieval_context", v.texts),
    "tools_called": ("tools_called", _calls),
    "expected_tools": ("expected_tools", _calls),
}
_OF_TEST_CASE = (
    *("input", "expected_output", "context", "retrieval_context"),
    *("tools_called", "expected_tools"),
)
_ON_TRACE: Table = _ON_BOTH | {
    "environment": ("environment", v.label),
    "tags": ("tags", v.texts),
    "thread_id": ("thread_id", v.label),
    "thread.id": ("thread_id", v.label),
    "thread.tags": ("thread_tags", v.texts),
    "thread.metadata": ("thread_metadata", v.mapping),
    "user_id": ("user_id", v.label),
    "user.id": ("user_id", v.label),
    "user.name": ("user_name", v.label),
    "customer_id": ("customer_id", v.label),
    "customer.id": ("customer_id", v.label),
    "customer.name": ("customer_name", v.label),
    "test_case_id": ("test_case_id", v.label),
    "turn_id": ("turn_id", v.label),
    "test_run_id": ("test_run_id", v.label),
    "llm_test_case.actual_output": _ON_BOTH["output"],
    **{f"llm_test_case.{key}": _ON_BOTH[key] for key in _OF_TEST_CASE},
}

KEYS: Table = {
    **{f"confident.span.{key}": read for key, read in _ON_BOTH.items()},
    **{f"confident.trace.{key}": (f"trace.{to}", how) for key, (to, how) in _ON_TRACE.items()},
    "confident.span.type": ("kind", lambda name: _KINDS.get(name.lower())),
    "confident.span.integration": ("integration", v.label),
    **{
        f"confident.span.prompt_{key}": (f"prompt_{key}", v.label)
        for key in ("alias", "version", "label", "commit_hash")
    },
    "confident.llm.model": ("model", v.label),
    "confident.llm.input_token_count": ("input_tokens", v.count),
    "confident.llm.output_token_count": ("output_tokens", v.count),
    "confident.llm.cost_per_input_token": ("cost_per_input_token", v.amount),
    "confident.llm.cost_per_output_token": ("cost_per_output_token", v.amount),
    "confident.retriever.embedder": ("embedder", v.label),
    "confident.retriever.top_k": ("top_k", v.count),
    "confident.retriever.chunk_size": ("chunk_size", v.count),
    "confident.retriever.retrieval_context": ("retrieval_context", v.texts),
    "confident.tool.name": ("tool_name", v.label),
    "confident.tool.description": ("description", v.text),
    "confident.agent.name": ("agent", v.label),
    "confident.agent.available_tools": ("available_tools", v.texts),
    "confident.agent.agent_handoffs": ("agent_handoffs", v.texts),
}
