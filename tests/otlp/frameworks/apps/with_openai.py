"""OpenAI's own client in a hand-written loop, under OpenTelemetry's instrumentation."""

import desk
from openai import OpenAI
from opentelemetry.instrumentation.openai_v2 import OpenAIInstrumentor

desk.tracer_provider()
desk.export_logs()
OpenAIInstrumentor().instrument()

with desk.labelled_span():
    desk.chat(OpenAI(), desk.timetable)
