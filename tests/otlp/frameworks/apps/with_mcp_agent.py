import asyncio
import os
from contextlib import nullcontext

import desk
from mcp_agent.agents.agent import Agent
from mcp_agent.app import MCPApp
from mcp_agent.config import Settings
from mcp_agent.workflows.llm.augmented_llm import RequestParams
from mcp_agent.workflows.llm.augmented_llm_openai import OpenAIAugmentedLLM
from opentelemetry import trace
from opentelemetry.context import Context

key = os.environ["OTEL_EXPORTER_OTLP_HEADERS"].partition("%20")[2]
address = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"] + "/v1/traces"
exporter = {"otlp": {"endpoint": address, "headers": {"authorization": f"Bearer {key}"}}}
settings = Settings(
    otel={"enabled": True, "exporters": [exporter]},
    usage_telemetry={"enabled": False},
    openai={"default_model": desk.MODEL},
)


def timetable(query: str) -> str:
    """Look up the timetable."""
    raise OSError("The board at pier 4 is down.")


def own_trace():
    return trace.get_tracer("desk").start_as_current_span("answer", context=Context())


async def talk(*questions, look_up=desk.timetable, around=own_trace):
    async with Agent(name="desk", instruction=desk.INSTRUCTIONS, functions=[look_up]) as agent:
        llm = await agent.attach_llm(OpenAIAugmentedLLM)
        for question in questions:
            limits = RequestParams(model=desk.MODEL, max_iterations=3)
            with around():
                await llm.generate_str(question, limits)


async def main():
    async with MCPApp(name="desk", settings=settings).run():
        await talk(desk.QUESTION, desk.FOLLOW_UP)
        await talk(desk.KOREAN)
        await talk(desk.BROKEN)
        await talk(desk.ENDLESS)
        await talk(desk.QUESTION, look_up=timetable)
        await talk(desk.QUESTION, desk.FOLLOW_UP, around=nullcontext)


asyncio.run(main())
