import desk
from agno.agent import Agent
from agno.models.openai import OpenAIChat
from agno.tools import tool
from openinference.instrumentation.agno import AgnoInstrumentor

AgnoInstrumentor().instrument(tracer_provider=desk.tracer_provider())

agent = Agent(
    name="desk",
    model=OpenAIChat(id=desk.MODEL),
    instructions=desk.INSTRUCTIONS,
    tools=[desk.timetable, tool(requires_confirmation=True)(desk.refund)],
    telemetry=False,
)
who = {"session_id": desk.THREAD, "user_id": desk.USER}
with desk.openinference_context():
    for each in (desk.QUESTION, desk.REFUND, desk.BROKEN):
        agent.run(each, **who)
    list(agent.run(desk.QUESTION, stream=True, **who))
