import asyncio
import logging
from contextlib import suppress

import desk
from opentelemetry.instrumentation.logging.handler import LoggingHandler
from semantic_kernel import Kernel
from semantic_kernel.agents import ChatCompletionAgent
from semantic_kernel.connectors.ai import FunctionChoiceBehavior
from semantic_kernel.connectors.ai.open_ai import OpenAIChatCompletion
from semantic_kernel.exceptions import KernelException
from semantic_kernel.functions import KernelArguments, kernel_function

desk.tracer_provider()
desk.export_logs()
logging.getLogger().addHandler(LoggingHandler())
logging.getLogger("semantic_kernel").setLevel(logging.INFO)


class Ferries:
    @kernel_function
    def timetable(self, query: str) -> str:
        return desk.TIMETABLE


async def main():
    service = OpenAIChatCompletion(ai_model_id=desk.MODEL)
    agent = ChatCompletionAgent(
        service=service, name="desk", instructions=desk.INSTRUCTIONS, plugins=[Ferries()]
    )
    first = await agent.get_response(desk.QUESTION)
    await agent.get_response(desk.FOLLOW_UP, thread=first.thread)
    async for _ in agent.invoke_stream(desk.KOREAN):
        pass
    with suppress(KernelException):
        await agent.get_response(desk.BROKEN)
    await agent.get_response(desk.ENDLESS)
    async for _ in agent.invoke_stream(desk.ENDLESS):
        pass

    kernel = Kernel(services=[service])
    await kernel.invoke_prompt("{{$question}}", arguments=KernelArguments(question=desk.QUESTION))
    kernel.add_plugin(Ferries(), "Ferries")
    settings = service.instantiate_prompt_execution_settings()
    settings.function_choice_behavior = FunctionChoiceBehavior.Auto()
    async for _ in kernel.invoke_prompt_stream(desk.QUESTION, arguments=KernelArguments(settings)):
        pass
    with suppress(KernelException):
        await kernel.invoke_prompt(desk.BROKEN)


asyncio.run(main())
