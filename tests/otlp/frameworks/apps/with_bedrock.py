import os
import sys
from contextlib import suppress

import boto3
import desk
from openinference.instrumentation.bedrock import BedrockInstrumentor
from opentelemetry.instrumentation.botocore import BotocoreInstrumentor

desk.tracer_provider()
desk.export_logs()
(BedrockInstrumentor if sys.argv[1] == "openinference" else BotocoreInstrumentor)().instrument()

session = boto3.Session("none", "none", region_name="us-east-1")
client = session.client("bedrock-runtime", endpoint_url=os.environ["ANTHROPIC_BASE_URL"])
model = {"modelId": "us.anthropic.claude-sonnet-4-20250514-v1:0"}
tools = {"tools": [{"toolSpec": {"name": "timetable", "inputSchema": {"json": {}}}}]}


def asked(*parts):
    return [{"role": "user", "content": list(parts)}]


for outcome in (
    {"content": [{"text": desk.TIMETABLE}]},
    {"content": [{"json": {"pier": "pier 4"}}]},
    {"content": [{"text": "pier 4 is shut"}], "status": "error"},
):
    with desk.labelled_span():
        messages = asked({"text": desk.QUESTION})
        reply = client.converse(**model, messages=messages, toolConfig=tools)["output"]["message"]
        result = outcome | {"toolUseId": reply["content"][0]["toolUse"]["toolUseId"]}
        messages += [reply, *asked({"toolResult": result})]
        client.converse(**model, messages=messages, toolConfig=tools)

list(client.converse_stream(**model, messages=asked({"text": desk.QUESTION}))["stream"])

earlier = [{"role": said["role"], "content": [{"text": said["content"]}]} for said in desk.EARLIER]
guarded = {"guardContent": {"text": {"text": desk.QUESTION}}}
client.converse(**model, messages=earlier + asked(guarded))

leaflet = {"name": "leaflet", "format": "txt", "source": {"bytes": b"Noon."}}
leaflet["citations"] = {"enabled": True}
client.converse(**model, messages=asked({"document": leaflet}, {"text": desk.QUESTION}))

with suppress(client.exceptions.ClientError):
    client.converse(**model, messages=asked({"text": desk.BROKEN}))
