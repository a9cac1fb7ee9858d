import os
from contextlib import suppress

import desk
from google import genai
from openinference.instrumentation.google_genai import GoogleGenAIInstrumentor

GoogleGenAIInstrumentor().instrument(tracer_provider=desk.tracer_provider())

client = genai.Client(api_key="none", http_options={"base_url": os.environ["OPENAI_BASE_URL"]})
model = "gemini-2.5-flash"

config = {"tools": [desk.timetable], "system_instruction": desk.INSTRUCTIONS}
client.models.generate_content(model=model, contents=desk.QUESTION, config=config)
client.models.generate_content(model=model, contents=desk.QUESTION)
list(client.models.generate_content_stream(model=model, contents=desk.QUESTION))
with suppress(genai.errors.APIError):
    client.models.generate_content(model=model, contents=desk.BROKEN)
