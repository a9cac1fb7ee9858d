from types import SimpleNamespace

import desk
import litellm
from openinference.instrumentation.litellm import LiteLLMInstrumentor

LiteLLMInstrumentor().instrument(tracer_provider=desk.tracer_provider())

completions = SimpleNamespace(create=litellm.completion)
client = SimpleNamespace(chat=SimpleNamespace(completions=completions))
with desk.labelled_span():
    desk.chat(client, desk.timetable)
desk.chat(client, desk.timetable)
