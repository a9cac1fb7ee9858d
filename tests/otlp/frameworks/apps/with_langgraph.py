"""A LangGraph agent and a LangChain chain, under the tracer that the argument names."""

import sys
from contextlib import nullcontext, suppress

import desk
from langchain.agents import create_agent
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from langgraph.types import interrupt

tracer, callbacks, context = sys.argv[1], [], nullcontext
if tracer == "openinference":
    from openinference.instrumentation.langchain import LangChainInstrumentor

    LangChainInstrumentor().instrument(tracer_provider=desk.tracer_provider())
    context = desk.openinference_context
elif tracer == "openllmetry":
    from opentelemetry.instrumentation.langchain import LangchainInstrumentor

    LangchainInstrumentor().instrument(tracer_provider=desk.tracer_provider())
elif tracer == "langsmith":
    desk.tracer_provider()
elif tracer == "langfuse":
    from langfuse import get_client, propagate_attributes
    from langfuse.langchain import CallbackHandler

    get_client()
    callbacks = [CallbackHandler()]

    def context():
        return propagate_attributes(session_id=desk.THREAD, user_id=desk.USER, tags=desk.TAGS)


class Timetables(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document(desk.TIMETABLE, metadata={"title": "Timetable"})]


@tool
def timetable(query: str) -> str:
    """Look up the timetable."""
    return Timetables().invoke(query)[0].page_content


@tool
def refund(query: str) -> str:
    """Refund a ticket."""
    return interrupt("Approve the refund?")


def config(**more):
    metadata = desk.METADATA | {"user_id": desk.USER, "prompt_version": desk.PROMPT_VERSION}
    thread = {"thread_id": desk.THREAD}
    return {"configurable": thread, "tags": desk.TAGS, "metadata": metadata | thread} | more


def ask(question, **more):
    agent = create_agent(
        model, [timetable, refund], system_prompt=desk.INSTRUCTIONS, checkpointer=InMemorySaver()
    )
    messages = [*desk.EARLIER, {"role": "user", "content": question}]
    with context():
        agent.invoke({"messages": messages}, config(callbacks=callbacks, **more))


model = ChatOpenAI(model=desk.MODEL)
ask(desk.QUESTION)
with suppress(GraphRecursionError):
    ask(desk.ENDLESS, recursion_limit=3)
ask(desk.REFUND)

prompt = ChatPromptTemplate([("user", "Context: {context}\n\nQuestion: {question}")])
chain = {"context": Timetables(), "question": RunnablePassthrough()} | prompt | model
with context():
    (chain | StrOutputParser()).invoke(desk.QUESTION, config(callbacks=callbacks))

if tracer == "langsmith":
    from langchain_core.tracers.langchain import wait_for_all_tracers

    wait_for_all_tracers()
