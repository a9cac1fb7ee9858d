import asyncio
from contextlib import suppress

import desk
from beeai_framework.agents.requirement import RequirementAgent
from beeai_framework.backend import ChatModel, UserMessage
from beeai_framework.errors import FrameworkError
from beeai_framework.tools import tool
from openinference.instrumentation.beeai import BeeAIInstrumentor

BeeAIInstrumentor().instrument(tracer_provider=desk.tracer_provider())

model = ChatModel.from_name(
    f"openai:{desk.MODEL}", tool_choice_support={"required", "single", "auto"}
)


def agent():
    return RequirementAgent(llm=model, tools=[tool(desk.timetable)], instructions=desk.INSTRUCTIONS)


async def main():
    await agent().run(desk.QUESTION)
    await model.run([UserMessage(desk.QUESTION)], stream=True)
    for each in (desk.ENDLESS, desk.BROKEN):
        with suppress(FrameworkError):
            await agent().run(each, max_iterations=2)


asyncio.run(main())
