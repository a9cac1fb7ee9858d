from contextlib import suppress

import desk
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.documents import Document
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.retrievers import BaseRetriever
from langchain_core.runnables import RunnablePassthrough
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphRecursionError
from openai import APIError
from opentelemetry.instrumentation.genai.langchain import LangChainInstrumentor

LangChainInstrumentor().instrument(tracer_provider=desk.tracer_provider())
model = ChatOpenAI(model=desk.MODEL, stream_usage=True)
config = {"configurable": {"thread_id": desk.THREAD}, "recursion_limit": 9}


def timetable(query: str) -> str:
    """Look up the timetable."""
    raise OSError("The board at pier 4 is down.")


class Pages(BaseRetriever):
    def _get_relevant_documents(self, query):
        return [Document(desk.TIMETABLE, id="page-1")]


def new_agent(look_up=desk.timetable):
    return create_agent(
        model,
        [look_up, desk.refund],
        system_prompt=desk.INSTRUCTIONS,
        middleware=[HumanInTheLoopMiddleware({"refund": True})],
        checkpointer=InMemorySaver(),
    )


def asked(question):
    return {"messages": [{"role": "user", "content": question}]}


agent = new_agent()
agent.invoke(asked(desk.QUESTION), config)
agent.invoke(asked(desk.FOLLOW_UP), config)
list(new_agent().stream(asked(desk.KOREAN), config, stream_mode="messages"))
with suppress(APIError):
    new_agent().invoke(asked(desk.BROKEN), config)
with suppress(GraphRecursionError):
    new_agent().invoke(asked(desk.ENDLESS), config)
with suppress(OSError):
    new_agent(timetable).invoke(asked(desk.QUESTION), config)
new_agent().invoke(asked(desk.REFUND), config)
prompt = ChatPromptTemplate.from_template("Answer from this: {context}\nQuestion: {question}")
chain = {"context": Pages(), "question": RunnablePassthrough()} | prompt | model
(chain | StrOutputParser()).invoke(desk.QUESTION)
