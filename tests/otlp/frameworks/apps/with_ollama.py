import os
from contextlib import suppress

import desk
import ollama
from opentelemetry.instrumentation.ollama import OllamaInstrumentor

OllamaInstrumentor().instrument(tracer_provider=desk.tracer_provider())

client = ollama.Client(host=os.environ["ANTHROPIC_BASE_URL"])


def asking(question):
    return [*desk.EARLIER, {"role": "user", "content": question}]


with desk.labelled_span():
    messages = asking(desk.QUESTION)
    reply = client.chat("qwen3", messages, tools=[desk.timetable]).message
    messages += [reply, {"role": "tool", "tool_name": "timetable", "content": desk.TIMETABLE}]
    client.chat("qwen3", messages, tools=[desk.timetable])
client.chat("qwen3", asking(desk.QUESTION))
list(client.chat("qwen3", asking(desk.QUESTION), stream=True))
with suppress(ollama.ResponseError):
    client.chat("qwen3", asking(desk.BROKEN))
