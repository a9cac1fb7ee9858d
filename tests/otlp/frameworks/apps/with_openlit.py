import json
from contextlib import suppress
from pathlib import Path

import desk
import openlit
from openai import APIError, OpenAI

# It would download its prices. This list knows one of the two models.
prices = {"chat": {desk.MODEL: {"promptPrice": 0.00015, "completionPrice": 0.0006}}}
Path("prices.json").write_text(json.dumps(prices))
openlit.init(pricing_json="prices.json", disable_metrics=True)

client = OpenAI()
asked = [*desk.EARLIER, {"role": "user", "content": desk.QUESTION}]


@openlit.trace
def answer():
    return desk.chat(client, desk.timetable)


answer()
client.chat.completions.create(model="gpt-4o", messages=asked)
usage = {"include_usage": True}
list(
    client.chat.completions.create(
        model=desk.MODEL, messages=asked, stream=True, stream_options=usage
    )
)
client.responses.create(model=desk.MODEL, input=desk.QUESTION)
with suppress(APIError):
    client.responses.create(model=desk.MODEL, input=desk.BROKEN)
