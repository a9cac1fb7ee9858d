import os
from contextlib import suppress

import desk
from anthropic import Anthropic, APIError
from traceloop.sdk import Traceloop
from traceloop.sdk.decorators import tool, workflow

os.environ["TRACELOOP_METRICS_ENABLED"] = "false"
key = os.environ["OTEL_EXPORTER_OTLP_HEADERS"].partition("%20")[2]
address = os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"]
Traceloop.init("desk", api_endpoint=address, api_key=key, telemetry_enabled=False)

client = Anthropic()
request = {"model": "claude-haiku-4-5", "max_tokens": 500, "system": desk.INSTRUCTIONS}
tools = [{"name": "timetable", "input_schema": {"type": "object"}}]
timetable = tool(name="timetable")(desk.timetable)


def created(messages, **more):
    return client.messages.create(messages=messages, **request, **more)


def streamed(messages, **more):
    with client.messages.stream(messages=messages, **request, **more) as stream:
        return stream.get_final_message()


def answer(question, send):
    messages = [*desk.EARLIER, {"role": "user", "content": question}]
    while (reply := send(messages, tools=tools)).stop_reason == "tool_use":
        call = reply.content[-1]
        result = {"type": "tool_result", "tool_use_id": call.id, "content": timetable(**call.input)}
        messages += [
            {"role": "assistant", "content": reply.content},
            {"role": "user", "content": [result]},
        ]
    return reply.content[-1].text


for send in (created, streamed):
    traced = workflow(name="answer")(lambda question, send=send: answer(question, send))
    traced(desk.QUESTION)
    with suppress(APIError):
        traced(desk.BROKEN)
    send([{"role": "user", "content": desk.QUESTION}])
