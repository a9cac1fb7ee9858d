from contextlib import suppress

import desk
from haystack import Document, Pipeline
from haystack.components.agents import Agent
from haystack.components.builders import ChatPromptBuilder
from haystack.components.generators.chat import OpenAIChatGenerator
from haystack.components.retrievers.in_memory import InMemoryBM25Retriever
from haystack.dataclasses import ChatMessage
from haystack.document_stores.in_memory import InMemoryDocumentStore
from haystack.tools import create_tool_from_function
from openinference.instrumentation.haystack import HaystackInstrumentor

HaystackInstrumentor().instrument(tracer_provider=desk.tracer_provider())

agent = Agent(
    chat_generator=OpenAIChatGenerator(model=desk.MODEL),
    tools=[create_tool_from_function(desk.timetable)],
    system_prompt=desk.INSTRUCTIONS,
    max_agent_steps=3,
)
store = InMemoryDocumentStore()
store.write_documents([Document(content=desk.TIMETABLE)])
template = "{% for d in documents %}{{ d.content }}{% endfor %}\nQuestion: {{ question }}"
rag = Pipeline()
rag.add_component("retriever", InMemoryBM25Retriever(store))
rag.add_component("prompt", ChatPromptBuilder([ChatMessage.from_user(template)]))
rag.add_component("llm", OpenAIChatGenerator(model=desk.MODEL))
rag.connect("retriever", "prompt.documents")
rag.connect("prompt", "llm")

with desk.openinference_context():
    for each in (desk.QUESTION, desk.ENDLESS, desk.BROKEN):
        with suppress(Exception):
            agent.run(messages=[ChatMessage.from_user(each)])
    rag.run({"retriever": {"query": desk.QUESTION}, "prompt": {"question": desk.QUESTION}})
