"""What tracers wrap round a tool's arguments, its result, and a retriever's documents."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.chat import messages_in, plain, unboxed
from pentad.model.run import Source

_OF_A_CALL = frozenset({"args", "kwargs", "sanitize_inputs_outputs"})  # the last is smolagents'
_PASSAGE_KEYS = ("page_content", "pageContent", "content", "text")


def arguments(sent: Any) -> Any:
    """A decorator logs a call as `args` and `kwargs`."""
    if type(sent) is not dict or not sent or not sent.keys() <= _OF_A_CALL:
        return sent
    by_place, by_name = sent.get("args") or [], sent.get("kwargs") or {}
    if type(by_place) is not list or type(by_name) is not dict:
        return sent
    if not by_place:
        return by_name
    return by_place[0] if len(by_place) == 1 and not by_name else sent


def result(sent: str) -> tuple[str, bool]:
    """What the tool returned, and whether its framework flags that as an error."""
    may_be_wrapped = 'output"' in sent or '"tool_call_id"' in sent or '"response"' in sent
    if not may_be_wrapped and not sent.startswith(("[", '"')):
        return sent, False
    found = held = v.parsed(sent)
    failed = False
    if type(held) is dict and held.keys() == {"output"}:
        held = held["output"]
    if type(held) is dict:
        fields = held.get("kwargs") or held.get("data") or held
        if type(fields) is dict and "tool_call_id" in fields and (said := messages_in(held)):
            held, failed = said[0].get("content", ""), fields.get("status") == "error"  # LangChain
        elif "raw_output" in held and "is_error" in held:  # LlamaIndex
            held, failed = held["raw_output"], held["is_error"] is True
        elif "response" in held and held.keys() <= {"id", "name", "response"} and "name" in held:
            held = unboxed(held["response"])  # Gemini
    held = plain(held)
    return sent if held is found and type(held) is not str else v.text(held), failed


def documents(sent: str) -> list[Source] | None:
    """None unless each item is a passage."""
    found = v.parsed(sent)
    if type(found) is dict:
        found = found.get("documents", found.get("output"))
    if type(found) is not list:
        return None
    sources = []
    for place, item in enumerate(found, 1):
        fields = item.get("kwargs", item) if type(item) is dict else {"text": item}
        passages = (fields.get(key) for key in _PASSAGE_KEYS) if type(fields) is dict else ()
        if (passage := next((each for each in passages if type(each) is str), None)) is None:
            return None
        if passage is item and passage.startswith("<") and v.is_dump(passage):
            return None
        sources.append(v.source(place, fields.get("id"), passage, fields.get("metadata") or fields))
    return sources
