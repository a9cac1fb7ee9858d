"""The Langfuse SDK's decorator, and its wrapper of OpenAI's client."""

import desk
from langfuse import get_client, observe, propagate_attributes
from langfuse.openai import OpenAI


@observe(as_type="retriever")
def search(query):
    return [desk.TIMETABLE]


@observe(as_type="tool")
def timetable(query):
    return search(query)[0]


@observe()
def answer(question):
    about = {"session_id": desk.THREAD, "user_id": desk.USER, "tags": desk.TAGS}
    with propagate_attributes(metadata=desk.METADATA, version=desk.PROMPT_VERSION, **about):
        return desk.chat(OpenAI(), timetable)


answer(desk.QUESTION)
get_client().flush()
