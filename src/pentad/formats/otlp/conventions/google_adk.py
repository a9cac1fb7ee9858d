"""Google's Agent Development Kit. From version 2 its text follows the GenAI conventions."""

from contextlib import suppress
from typing import Any

from pentad.formats.otlp import chat
from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table
from pentad.formats.otlp.raw import RawSpan

EVENT_ID = "gcp.vertex.agent.event_id"  # on each of its model and tool spans
AWAITS_CONFIRMATION = "This tool call requires confirmation"


def mend(raw: RawSpan) -> None:
    """Put right what its GenAI attributes misstate."""
    attributes = raw.attributes
    if attributes.get("gen_ai.tool.name") == "(merged tools)":  # sums up calls that have spans
        attributes["gen_ai.operation.name"] = "execute_task"
    for key in attributes.keys() & {"gen_ai.tool.call.result", "gcp.vertex.agent.tool_response"}:
        if type(result := chat.unboxed(v.parsed(attributes[key]))) is str:
            attributes[key] = result
    if "gen_ai.output.messages" in attributes:
        is_gemini = "gemini" in str(attributes.get("gen_ai.request.model"))
        with suppress(AttributeError, LookupError, TypeError):
            replies = v.records(attributes["gen_ai.output.messages"])
            attributes["gen_ai.output.messages"] = [_answer(each, is_gemini) for each in replies]


def _answer(reply: dict[str, Any], is_gemini: bool) -> dict[str, Any]:
    """It sends thinking as one more text part. Other makers' models give one part of answer, which
    comes last. Gemini may give several, and opens each thought with a heading in bold.
    """
    texts = [part for part in reply["parts"] if part["type"] == "text"][:-1]
    thoughts = {id(part) for part in texts if not is_gemini or part["content"].startswith("**")}
    return reply | {"parts": [part for part in reply["parts"] if id(part) not in thoughts]}


def _unless_empty(value: Any) -> str | None:
    return None if value in ("{}", "N/A") else v.text(value)


KEYS: Table = {
    "gcp.vertex.agent.llm_request": ("input_messages", lambda s: chat.with_instructions(s) or None),
    "gcp.vertex.agent.llm_response": ("output_messages", lambda s: chat.messages_in(v.parsed(s))),
    "gcp.vertex.agent.tool_call_args": ("input", _unless_empty),
    "gcp.vertex.agent.tool_response": ("output", _unless_empty),
    "gcp.vertex.agent.session_id": ("trace.thread_id", v.label),
}
