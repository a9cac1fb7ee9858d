"""The OpenAI Agents SDK under OpenTelemetry's own tracer, on either of OpenAI's APIs."""

import asyncio
import sys
from contextlib import suppress

import desk
from agents import Agent, Runner, function_tool, set_default_openai_api, set_trace_processors
from opentelemetry.instrumentation.openai_agents import OpenAIAgentsInstrumentor

set_trace_processors([])  # the default one sends to OpenAI
set_default_openai_api(sys.argv[1])
OpenAIAgentsInstrumentor().instrument(tracer_provider=desk.tracer_provider())


def agent(tool):
    tools = [function_tool(tool, name_override="timetable")]
    return Agent(name="desk", instructions=desk.INSTRUCTIONS, model=desk.MODEL, tools=tools)


async def main():
    await Runner.run(agent(desk.timetable), desk.QUESTION)
    async for _ in Runner.run_streamed(agent(desk.timetable), desk.QUESTION).stream_events():
        pass
    with suppress(Exception):
        await Runner.run(agent(desk.timetable), desk.ENDLESS, max_turns=2)
    with suppress(Exception):
        await Runner.run(agent(desk.breaking_timetable), desk.QUESTION)


asyncio.run(main())
