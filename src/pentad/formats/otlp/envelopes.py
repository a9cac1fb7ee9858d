"""What tracers wrap round a tool's arguments, its result, and a retriever's documents."""

from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.chat import messages_in, plain, unboxed
from pentad.model.run import Source

_OF_A_CALL = frozenset({"args", "kwargs", "sanitize_inputs_outputs"})  # the last is smolagents'
# What MCP, Bedrock and AgentScope put beside the parts of a tool's result.
_OUTCOMES = frozenset({"isError", "is_error", "state", "status"})
_BESIDE_PARTS = _OUTCOMES | {"content", "id", "toolUseId", "metadata", "meta", "_meta"}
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
    may_be_wrapped = may_be_wrapped or (sent.startswith("{") and '"content"' in sent)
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
        elif (words := _in_parts(held)) is not None:
            failed = any(held.get(key) in (True, "error") for key in _OUTCOMES)
            held = words
    held = plain(held)
    return sent if held is found and type(held) is not str else v.text(held), failed


def _in_parts(sent: dict[str, Any]) -> str | None:
    """The text of a result that has only parts of text, and says how the call went."""
    parts, told = sent.get("content"), {key for key, held in sent.items() if held is not None}
    if not parts or type(parts) is not list or not told <= _BESIDE_PARTS:
        return None
    if not any(sent.get(key) in (True, False, "success", "error") for key in _OUTCOMES):
        return None
    texts = [
        part["text"]
        for part in parts
        if type(part) is dict and type(part.get("text")) is str
        if part.get("type") == "text" or len(part) == 1
    ]
    return "\n".join(texts) if len(texts) == len(parts) else None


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
