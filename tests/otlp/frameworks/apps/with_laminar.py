import os
from contextlib import suppress

import desk
from camel.agents import ChatAgent
from camel.models import ModelFactory
from camel.utils import BaseTokenCounter
from lmnr import Laminar, observe
from openai import APIError

address, _, port = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"].rpartition(":")
key = os.environ["OTEL_EXPORTER_OTLP_HEADERS"].partition("%20")[2]
Laminar.initialize(key, base_url=address, http_port=int(port), force_http=True)


class NoCounter(BaseTokenCounter):
    """The default one downloads its vocabulary."""

    count_tokens_from_messages = staticmethod(len)
    encode = decode = None


def timetable(query: str) -> str:
    """Look up the timetable."""
    raise OSError("The board at pier 4 is down.")


def new_agent(look_up=desk.timetable, **options):
    model = ModelFactory.create("openai", desk.MODEL, options, NoCounter())
    tool = observe(span_type="TOOL")(look_up)
    return ChatAgent(
        desk.INSTRUCTIONS, model, tools=[tool], max_iteration=3, stream_accumulate=True
    )


def ask(agent, question, instead=None):
    @observe(session_id=desk.THREAD, user_id=desk.USER)
    def answer(question):
        reply = agent.step(question)
        return instead or reply.msgs[0].content

    return answer(question)


agent = new_agent()
ask(agent, desk.QUESTION)
ask(agent, desk.FOLLOW_UP)
ask(new_agent(stream=True, stream_options={"include_usage": True}), desk.KOREAN)
with suppress(APIError):
    ask(new_agent(), desk.BROKEN)
ask(new_agent(), desk.ENDLESS)
ask(new_agent(timetable), desk.QUESTION)
ask(new_agent(), desk.QUESTION, instead="Please ask at the desk.")
Laminar.flush()
