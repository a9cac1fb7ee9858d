import os
from contextlib import suppress

import desk
from mistralai.client import Mistral
from openinference.instrumentation.mistralai import MistralAIInstrumentor

MistralAIInstrumentor().instrument(tracer_provider=desk.tracer_provider())

client = Mistral(api_key="none", server_url=os.environ["OPENAI_BASE_URL"].removesuffix("/v1"))
model = "mistral-small-latest"
tools = [{"type": "function", "function": {"name": "timetable", "parameters": {"type": "object"}}}]


def asking(question):
    return [*desk.EARLIER, {"role": "user", "content": question}]


with desk.labelled_span():
    messages = asking(desk.QUESTION)
    reply = client.chat.complete(model=model, messages=messages, tools=tools).choices[0].message
    result = {"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": desk.TIMETABLE}
    client.chat.complete(model=model, messages=[*messages, reply, result], tools=tools)
client.chat.complete(model=model, messages=asking(desk.QUESTION))
list(client.chat.stream(model=model, messages=asking(desk.QUESTION)))
with suppress(Exception):
    client.chat.complete(model=model, messages=asking(desk.BROKEN))
