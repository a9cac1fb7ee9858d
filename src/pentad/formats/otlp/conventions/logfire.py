"""Logfire's tracing of a model's client. Otherwise it follows the GenAI conventions."""

from pentad.formats.otlp.raw import RawSpan

REQUEST = "request_data"
_OF_A_REPLY = ("response_data", "gen_ai.output.messages", "gen_ai.usage.input_tokens")


def opens_stream(raw: RawSpan) -> bool:
    """Such a span ends before the reply. Another, perhaps in a new trace, tells the whole call."""
    is_span = raw.attributes.get("logfire.span_type") == "span"
    return is_span and not raw.failed and raw.attributes.keys().isdisjoint(_OF_A_REPLY)
