from contextlib import suppress

import desk
from pydantic_ai import Agent, DeferredToolRequests, UsageLimitExceeded, UsageLimits
from pydantic_ai.exceptions import ApprovalRequired

desk.tracer_provider()
Agent.instrument_all()


def refund(query: str) -> str:
    """Refund a ticket."""
    raise ApprovalRequired


agent = Agent(
    f"openai:{desk.MODEL}",
    name="desk",
    instructions=desk.INSTRUCTIONS,
    tools=[desk.timetable, refund],
    output_type=[str, DeferredToolRequests],
)
metadata = desk.METADATA | {"user_id": desk.USER, "prompt_version": desk.PROMPT_VERSION}
about = {"conversation_id": desk.THREAD, "metadata": metadata | {"tags": desk.TAGS}}
agent.run_sync(desk.QUESTION, **about)
with suppress(UsageLimitExceeded):
    agent.run_sync(desk.ENDLESS, usage_limits=UsageLimits(request_limit=2), **about)
agent.run_sync(desk.REFUND, **about)
