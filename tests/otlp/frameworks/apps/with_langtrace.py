import os
from contextlib import suppress

import desk
from langtrace_python_sdk import langtrace, with_langtrace_root_span
from openai import APIError, OpenAI
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

os.environ["LANGTRACE_ERROR_REPORTING"] = "False"
langtrace.check_if_sdk_is_outdated = lambda: None  # it would ask the package index
langtrace.init(custom_remote_exporter=OTLPSpanExporter())

client = OpenAI()
asked = [*desk.EARLIER, {"role": "user", "content": desk.QUESTION}]

with_langtrace_root_span("answer")(lambda: desk.chat(client, desk.timetable))()
client.chat.completions.create(model=desk.MODEL, messages=asked)
list(
    client.chat.completions.create(
        model=desk.MODEL, messages=asked, stream=True, stream_options={"include_usage": True}
    )
)
with suppress(APIError):
    client.chat.completions.create(
        model=desk.MODEL, messages=[{"role": "user", "content": desk.BROKEN}]
    )
