"""A LlamaIndex agent, and a query engine."""

import asyncio
from contextlib import suppress

import desk
from llama_index.core import Document, MockEmbedding, Settings, VectorStoreIndex
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.workflow.errors import WorkflowRuntimeError
from llama_index.llms.openai import OpenAI
from openinference.instrumentation.llama_index import LlamaIndexInstrumentor

Settings.llm = OpenAI(desk.MODEL, additional_kwargs={"stream_options": {"include_usage": True}})
Settings.embed_model = MockEmbedding(embed_dim=2)
index = VectorStoreIndex.from_documents([Document(text=desk.TIMETABLE)])
LlamaIndexInstrumentor().instrument(tracer_provider=desk.tracer_provider())


async def main():
    agent = FunctionAgent(tools=[desk.timetable], system_prompt=desk.INSTRUCTIONS)
    await agent.run(desk.QUESTION)
    with suppress(WorkflowRuntimeError):
        await agent.run(desk.ENDLESS, max_iterations=2)


with desk.openinference_context():
    asyncio.run(main())
    index.as_query_engine().query(desk.QUESTION)
