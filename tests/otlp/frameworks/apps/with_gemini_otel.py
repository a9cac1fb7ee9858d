import os

import desk
from google import genai
from opentelemetry.instrumentation.google_genai import GoogleGenAiSdkInstrumentor

desk.tracer_provider()
GoogleGenAiSdkInstrumentor().instrument()

client = genai.Client(api_key="none", http_options={"base_url": os.environ["OPENAI_BASE_URL"]})
model = "gemini-2.5-flash"


def timetable(query: str) -> str:
    raise LookupError("pier 4 is shut")


for tool in (desk.timetable, timetable):
    with desk.labelled_span():
        client.chats.create(model=model, config={"tools": [tool]}).send_message(desk.QUESTION)
client.chats.create(model=model, config={"tools": [desk.timetable]}).send_message(desk.QUESTION)
