"""The OpenAI Agents SDK on the Responses API, plain and streamed."""

import asyncio
import sys
from contextlib import suppress

import desk
from agents import (
    Agent,
    GuardrailFunctionOutput,
    MaxTurnsExceeded,
    Runner,
    function_tool,
    output_guardrail,
    set_trace_processors,
)

set_trace_processors([])  # the default one sends to OpenAI
if sys.argv[1] == "openinference":
    from openinference.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    context = desk.openinference_context
else:
    from opentelemetry.instrumentation.openai_agents import OpenAIAgentsInstrumentor

    context = desk.labelled_span
OpenAIAgentsInstrumentor().instrument(tracer_provider=desk.tracer_provider())

tools = [function_tool(desk.timetable), function_tool(desk.refund, needs_approval=True)]
agent = Agent(name="desk", instructions=desk.INSTRUCTIONS, model=desk.MODEL, tools=tools)


@output_guardrail
async def is_polite(*_):
    await Runner.run(Agent(name="manners", model=desk.MODEL), desk.CHECK)
    return GuardrailFunctionOutput(None, tripwire_triggered=False)


async def main():
    with context():
        await Runner.run(agent, [*desk.EARLIER, {"role": "user", "content": desk.QUESTION}])
    with suppress(MaxTurnsExceeded), context():
        await Runner.run(agent, desk.ENDLESS, max_turns=2)
    with context():
        await Runner.run(agent, desk.REFUND)
    with context():
        async for _ in Runner.run_streamed(agent, desk.QUESTION).stream_events():
            pass
    if sys.argv[1] == "openinference":
        with context():
            await Runner.run(agent.clone(output_guardrails=[is_polite]), desk.QUESTION)


asyncio.run(main())
