import asyncio
from contextlib import suppress

import desk
from ag2 import Agent, tool
from ag2.config import OpenAIConfig
from ag2.middleware import TelemetryMiddleware
from openai import APIError

telemetry = TelemetryMiddleware(tracer_provider=desk.tracer_provider(), agent_name="desk")


def agent(**config):
    return Agent(
        "desk",
        prompt=desk.INSTRUCTIONS,
        config=OpenAIConfig(model=desk.MODEL, **config),
        tools=[tool(desk.timetable)],
        middleware=[telemetry],
    )


async def main():
    reply = await agent().ask(desk.QUESTION)
    await reply.ask("And is that daily?")
    await agent(streaming=True).ask(desk.QUESTION)
    with suppress(APIError):
        await agent().ask(desk.BROKEN)


asyncio.run(main())
