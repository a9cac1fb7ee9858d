from contextlib import suppress

import desk
import logfire
from openai import APIError, OpenAI

logfire.configure(send_to_logfire=False, metrics=False, console=False)
logfire.instrument_openai()

client = OpenAI()
asked = [*desk.EARLIER, {"role": "user", "content": desk.QUESTION}]

with logfire.span("answer"):
    desk.chat(client, logfire.instrument(desk.timetable))
client.chat.completions.create(model=desk.MODEL, messages=asked)
stream = {"stream": True, "stream_options": {"include_usage": True}}
list(client.chat.completions.create(model=desk.MODEL, messages=asked, **stream))
with logfire.span("streamed"):
    list(client.chat.completions.create(model=desk.MODEL, messages=asked, **stream))
client.responses.create(model=desk.MODEL, input=desk.QUESTION)
with suppress(APIError):
    client.responses.create(model=desk.MODEL, input=desk.BROKEN)
