"""Mastra before version 1, which logs under the bare names `input` and `output`."""

from pentad.formats.otlp import values as v
from pentad.formats.otlp.raw import RawSpan

KIND = "mastra.span.type"
# A generation is the whole loop, and has its usage. Each step is one call of the model.
_OPERATIONS = {
    "agent_run": "invoke_agent",
    "model_generation": "agent_step",
    "model_step": "chat",
    "tool_call": "execute_tool",
    "mcp_tool_call": "execute_tool",
}


def mend(raw: RawSpan) -> None:
    attributes = raw.attributes
    operation = _OPERATIONS.get(str(attributes[KIND]))
    if operation is None or attributes.keys().isdisjoint(("input", "output")):
        return
    attributes["gen_ai.operation.name"] = operation
    for side in ("input", "output"):
        attributes.pop(f"gen_ai.tool.{side}", None)
        if side in attributes:
            attributes[f"{side}.value"] = attributes.pop(side)
    if type(request := v.parsed(attributes.get("input.value"))) is dict and operation == "chat":
        attributes["input.value"] = v.text(request.get("body", request))
