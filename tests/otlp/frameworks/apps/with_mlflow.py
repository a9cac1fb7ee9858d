from contextlib import suppress

import desk
import mlflow
from openai import APIError, OpenAI

mlflow.openai.autolog()
client = OpenAI()
asked = [*desk.EARLIER, {"role": "user", "content": desk.QUESTION}]


@mlflow.trace
def answer(question):
    return desk.chat(client, mlflow.trace(desk.timetable, span_type="TOOL"))


answer(desk.QUESTION)
client.chat.completions.create(model=desk.MODEL, messages=asked)
stream = {"stream": True, "stream_options": {"include_usage": True}}
list(client.chat.completions.create(model=desk.MODEL, messages=asked, **stream))
with suppress(APIError):
    client.responses.create(model=desk.MODEL, input=desk.BROKEN)
