import desk
from strands import Agent, ToolContext, tool
from strands.models.openai import OpenAIModel
from strands.telemetry import StrandsTelemetry

StrandsTelemetry().setup_otlp_exporter()


@tool(context=True)
def refund(query: str, tool_context: ToolContext) -> str:
    """Refund a ticket."""
    return tool_context.interrupt("approval", reason="Approve the refund?")


def ask(question, **more):
    Agent(
        name="desk",
        model=OpenAIModel(model_id=desk.MODEL),
        system_prompt=desk.INSTRUCTIONS,
        messages=[{"role": m["role"], "content": [{"text": m["content"]}]} for m in desk.EARLIER],
        tools=[tool(desk.timetable), refund],
        callback_handler=None,
        trace_attributes=desk.LABELS,
    )(question, **more)


ask(desk.QUESTION)
ask(desk.ENDLESS, limits={"turns": 2})
ask(desk.REFUND)
