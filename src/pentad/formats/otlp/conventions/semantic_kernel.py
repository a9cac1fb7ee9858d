"""Semantic Kernel. It follows the GenAI conventions, but traces a prompt's function as a tool."""

import re

from pentad.formats.otlp.raw import RawSpan
from pentad.model.run import Span

TOOL = "gen_ai.tool.name"
_LOOP = "AutoFunctionInvocationLoop"  # a span's name
# Its default five rounds of tools, and a call without them. No span tells the limit.
_CALLS_AT_LIMIT = 6
_REPLY = re.compile(r"""[\["']*(?:Streaming)?(?:ChatMessage|Text)Content\(""")


def mend(raw: RawSpan) -> None:
    """A prompt that no model asked for is a step. Its printed reply would be its own evidence."""
    attributes = raw.attributes
    if "gen_ai.tool.call.id" in attributes:
        return
    result = attributes.get("gen_ai.tool.call.result")
    is_reply = type(result) is str and _REPLY.match(result)
    if is_reply or attributes.get("error.type") == "FunctionExecutionException":
        attributes["gen_ai.operation.name"] = "execute_task"
        attributes["input.value"] = attributes.pop("gen_ai.tool.call.arguments", None)
        if is_reply:
            attributes["sk.function.result"] = attributes.pop("gen_ai.tool.call.result")


def is_at_limit(loop: Span, calls: list[Span]) -> bool:
    return loop.name == _LOOP and len(calls) == _CALLS_AT_LIMIT
