"""LlamaIndex under OpenLLMetry, which calls every step a task, a tool's and a retriever's too."""

from contextlib import suppress
from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.raw import RawSpan

NAME = "traceloop.entity.name"
_INPUT, _OUTPUT = "traceloop.entity.input", "traceloop.entity.output"


def mend(raw: RawSpan) -> None:
    attributes = raw.attributes
    if not raw.name.endswith(".task") or _OUTPUT not in attributes:
        return
    with suppress(AttributeError, LookupError, TypeError):
        if "tool.name" in attributes:
            attributes |= _call(v.parsed(attributes[_OUTPUT]))
        elif raw.name.endswith("Retriever.task"):
            attributes |= _search(v.parsed(attributes[_INPUT]), v.records(attributes[_OUTPUT]))


def _call(result: dict[str, Any]) -> dict[str, object]:
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.call.id": result["tool_id"],
        _INPUT: v.text(result["tool_kwargs"]),
        _OUTPUT: v.text(result["tool_output"]),
    }


def _search(given: dict[str, Any], found: list[Any]) -> dict[str, object]:
    """Only the public method has this argument. Its private twin stays a plain step."""
    query = given["str_or_query_bundle"]
    nodes = [each["node"] for each in found]
    return {
        "gen_ai.operation.name": "retrieval",
        _INPUT: query if type(query) is str else query["query_str"],
        "gen_ai.retrieval.documents": [
            node["metadata"] | {"id": node["id_"], "content": node["text"]} for node in nodes
        ],
    }
