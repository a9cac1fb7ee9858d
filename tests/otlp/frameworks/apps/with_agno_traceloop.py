"""An Agno agent under Traceloop's SDK."""

import os

import desk
from agno.agent import Agent
from agno.models.openai import OpenAIChat
from traceloop.sdk import Traceloop

Traceloop.init(
    app_name="desk", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], api_key="none"
)


def timetable(query: str) -> str:
    """Look up the timetable."""
    raise RuntimeError("pier 4 is shut")


for tool in (desk.timetable, timetable):
    Agent(name="desk", model=OpenAIChat(id=desk.MODEL), tools=[tool]).run(desk.QUESTION)
