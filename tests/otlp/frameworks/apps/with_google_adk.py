import asyncio
import sys
from contextlib import suppress

import desk
from google.adk.agents import Agent, RunConfig
from google.adk.agents.invocation_context import LlmCallsLimitExceededError
from google.adk.agents.run_config import StreamingMode
from google.adk.models.lite_llm import LiteLlm
from google.adk.runners import InMemoryRunner
from google.adk.telemetry.setup import maybe_set_otel_providers
from google.adk.tools import FunctionTool

if sys.argv[1] == "openinference":
    from openinference.instrumentation.google_adk import GoogleADKInstrumentor

    GoogleADKInstrumentor().instrument(tracer_provider=desk.tracer_provider())
    context = desk.openinference_context
else:
    maybe_set_otel_providers()
    context = desk.labelled_span

agent = Agent(
    name="desk",
    model=LiteLlm(f"openai/{desk.MODEL}"),
    instruction=desk.INSTRUCTIONS,
    tools=[desk.timetable, FunctionTool(desk.refund, require_confirmation=True)],
)


async def ask(question, **more):
    config = RunConfig(max_llm_calls=2, **more)
    who = {"user_id": desk.USER, "session_id": desk.THREAD}
    with context():
        await InMemoryRunner(agent).run_debug(question, run_config=config, quiet=True, **who)


asyncio.run(ask(desk.QUESTION))
with suppress(LlmCallsLimitExceededError):
    asyncio.run(ask(desk.ENDLESS))
asyncio.run(ask(desk.REFUND))
asyncio.run(ask(desk.QUESTION, streaming_mode=StreamingMode.SSE))
