from contextlib import suppress

import desk
from openinference.instrumentation.smolagents import SmolagentsInstrumentor
from smolagents import AgentError, CodeAgent, OpenAIServerModel, ToolCallingAgent, tool

SmolagentsInstrumentor().instrument(tracer_provider=desk.tracer_provider())


@tool
def timetable(query: str) -> str:
    """Look up the timetable.

    Args:
        query: The place.
    """
    return desk.TIMETABLE


def ask(kind, question):
    agent = kind(tools=[timetable], model=OpenAIServerModel(desk.MODEL), max_steps=3)
    with desk.openinference_context(), suppress(AgentError):
        agent.run(question)


for each in (desk.QUESTION, desk.ENDLESS, desk.BROKEN):
    ask(ToolCallingAgent, each)
ask(CodeAgent, desk.QUESTION)
