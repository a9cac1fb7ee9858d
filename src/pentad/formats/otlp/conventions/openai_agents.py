"""OpenTelemetry's tracer of the OpenAI Agents SDK, which has a stand-in for an agent's name."""

from pentad.formats.otlp.raw import RawSpan

DESCRIPTION = "gen_ai.agent.description"


def mend(raw: RawSpan) -> None:
    """Without it, a span takes the name of the agent that it runs under."""
    if raw.attributes[DESCRIPTION] == "OpenAI Agents instrumentation":
        del raw.attributes[DESCRIPTION]
        if raw.attributes.get("gen_ai.agent.name") == "OpenAI Agent":
            del raw.attributes["gen_ai.agent.name"]
