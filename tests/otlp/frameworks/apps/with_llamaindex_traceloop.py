"""A LlamaIndex agent and a query engine, under Traceloop's SDK."""

import asyncio
import os
from contextlib import suppress

import desk
from llama_index.core import Document, MockEmbedding, Settings, VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from llama_index.llms.openai import OpenAI
from traceloop.sdk import Traceloop

Settings.llm = OpenAI(desk.MODEL, additional_kwargs={"stream_options": {"include_usage": True}})
Settings.embed_model = MockEmbedding(embed_dim=2)
index = VectorStoreIndex.from_documents([Document(text=desk.TIMETABLE)])
Traceloop.init(
    app_name="desk", api_endpoint=os.environ["OTEL_EXPORTER_OTLP_ENDPOINT"], api_key="none"
)


def failing(query: str) -> str:
    raise RuntimeError("pier 4 is shut")


async def main():
    for tool in (desk.timetable, failing, desk.breaking_timetable):
        tools = [FunctionTool.from_defaults(tool, name="timetable")]
        with suppress(Exception):
            await FunctionAgent(tools=tools, system_prompt=desk.INSTRUCTIONS).run(desk.QUESTION)


asyncio.run(main())
index.as_query_engine().query(desk.QUESTION)
