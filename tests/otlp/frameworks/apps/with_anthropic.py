from contextlib import suppress

import desk
from anthropic import Anthropic, APIError
from openinference.instrumentation.anthropic import AnthropicInstrumentor

AnthropicInstrumentor().instrument(tracer_provider=desk.tracer_provider())

client = Anthropic()
request = {"model": "claude-haiku-4-5", "max_tokens": 500, "system": desk.INSTRUCTIONS}
tools = [{"name": "timetable", "input_schema": {"type": "object"}}]


def created(messages, **more):
    return client.messages.create(messages=messages, **request, **more)


def streamed(messages, **more):
    with client.messages.stream(messages=messages, **request, **more) as stream:
        return stream.get_final_message()


def asking(question):
    return [*desk.EARLIER, {"role": "user", "content": question}]


for send in (created, streamed):
    with desk.openinference_context():
        send(asking(desk.QUESTION))
        with suppress(APIError):
            send(asking(desk.BROKEN))
    with desk.labelled_span():
        messages = asking(desk.QUESTION)
        reply = send(messages, tools=tools)
        call = reply.content[-1]
        result = {"type": "tool_result", "tool_use_id": call.id, "content": desk.TIMETABLE}
        messages += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": [result]},
        ]
        send(messages, tools=tools)
