"""The ferry desk that every framework's app implements, and what the apps share."""

import json
import os

from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

MODEL = "gpt-4o-mini"
INSTRUCTIONS = "You work at a ferry desk."
EARLIER = [
    {"role": "user", "content": "Hello there."},
    {"role": "assistant", "content": "Good morning."},
]
QUESTION = "When does the ferry to Skerry leave?"
KOREAN = "스케리행 배는 언제 떠나요?"
FOLLOW_UP = "And is that daily?"
ENDLESS = "Keep looking until you find a night ferry."  # the model never stops calling its tool
REFUND = "Refund my ticket."  # the model calls the tool that needs a person's approval
BROKEN = "Break down, please."  # the model answers with an error
CHECK = "Was that polite?"  # a guardrail's question
TIMETABLE = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros."
THREAD, USER, TAGS, METADATA = "thread-7", "user-3", ["ferries"], {"desk": "north"}
PROMPT_VERSION, RELEASE = "3", "1.4.2"
LABELS = {
    "session.id": THREAD,
    "user.id": USER,
    "tags": TAGS,
    "metadata.desk": METADATA["desk"],
    "gen_ai.prompt.version": PROMPT_VERSION,
    "release": RELEASE,
}


def timetable(query: str) -> str:
    """Look up the timetable."""
    return TIMETABLE


def breaking_timetable(query: str) -> str:
    """Look up the timetable."""
    return BROKEN  # so the model fails at its second call


def refund(query: str) -> str:
    """Refund a ticket."""
    return "Refunded."


def tracer_provider():
    """Its address, key and protocol come from the standard variables."""
    if os.environ.get("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc") == "grpc":
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
    else:
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def export_logs():
    from opentelemetry._logs import set_logger_provider
    from opentelemetry.exporter.otlp.proto.http._log_exporter import OTLPLogExporter
    from opentelemetry.sdk._logs import LoggerProvider
    from opentelemetry.sdk._logs.export import BatchLogRecordProcessor

    provider = LoggerProvider()
    provider.add_log_record_processor(BatchLogRecordProcessor(OTLPLogExporter()))
    set_logger_provider(provider)


def labelled_span():
    """For a tracer that has no place of its own for these."""
    return trace.get_tracer("desk").start_as_current_span("answer", attributes=LABELS)


def openinference_context():
    from openinference.instrumentation import using_attributes

    return using_attributes(
        session_id=THREAD,
        user_id=USER,
        tags=TAGS,
        metadata=METADATA,
        prompt_template_version=PROMPT_VERSION,
    )


def chat(client, look_up):
    """One question, as it is answered with no framework."""
    tools = [{"type": "function", "function": {"name": "timetable"}}]
    system, user = (
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": QUESTION},
    )
    messages = [system, *EARLIER, user]
    while True:
        reply = client.chat.completions.create(model=MODEL, messages=messages, tools=tools)
        message = reply.choices[0].message
        if not message.tool_calls:
            return message.content
        messages.append(message.model_dump(include={"role", "tool_calls"}))
        for call in message.tool_calls:
            result = look_up(**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
