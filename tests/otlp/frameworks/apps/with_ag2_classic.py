from contextlib import suppress

import desk
from autogen import ConversableAgent, LLMConfig, register_function
from autogen.opentelemetry import instrument_agent, instrument_llm_wrapper
from openai import APIError

provider = desk.tracer_provider()
instrument_llm_wrapper(tracer_provider=provider, capture_messages=True)


def ask(question, turns):
    config = LLMConfig({"model": desk.MODEL})
    clerk = ConversableAgent("desk", system_message=desk.INSTRUCTIONS, llm_config=config)
    user = ConversableAgent("user_proxy", human_input_mode="NEVER", llm_config=False)
    register_function(desk.timetable, caller=clerk, executor=user, description="Look it up.")
    for agent in (clerk, user):
        instrument_agent(agent, tracer_provider=provider)
    user.initiate_chat(clerk, message=question, max_turns=turns)


ask(desk.QUESTION, 2)
ask(desk.ENDLESS, 3)
with suppress(APIError):
    ask(desk.BROKEN, 2)
