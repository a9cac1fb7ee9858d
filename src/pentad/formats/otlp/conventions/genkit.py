"""Genkit, which logs each action's input and output as JSON."""

from contextlib import suppress
from typing import Any

from pentad.formats.otlp import values as v
from pentad.formats.otlp.conventions import Table
from pentad.formats.otlp.raw import RawSpan

TYPE = "genkit:type"
_ACTION, _INPUT, _OUTPUT = "genkit:metadata:subtype", "genkit:input", "genkit:output"
_KINDS = {"model": "llm", "tool": "tool", "retriever": "retriever"}
_USAGE = {
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "totalTokens": "total_tokens",
    "cachedContentTokens": "cache_read.input_tokens",
}


def mend(raw: RawSpan) -> None:
    attributes = raw.attributes
    action = attributes.get(_ACTION)
    with suppress(AttributeError, LookupError, TypeError):
        if action == "model":
            attributes["gen_ai.request.model"] = attributes["genkit:name"]
            usage = v.parsed(attributes[_OUTPUT])["usage"]
            for own, usual in _USAGE.items():
                attributes[f"gen_ai.usage.{usual}"] = usage.get(own)
        elif action == "retriever":
            attributes[_INPUT] = _text(v.parsed(attributes[_INPUT])["query"])
            found = v.parsed(attributes[_OUTPUT])["documents"]
            documents = [each.get("metadata", {}) | {"content": _text(each)} for each in found]
            attributes["gen_ai.retrieval.documents"] = documents
        elif action is None and '"purpose"' in attributes[_INPUT]:
            # Documents and a schema are added to the user's message, but are not the question.
            request = v.parsed(attributes[_INPUT])
            for said in request["messages"]:
                said["content"] = [
                    part for part in said["content"] if "purpose" not in part.get("metadata", ())
                ]
            attributes[_INPUT] = v.text(request)


def _text(document: dict[str, Any]) -> str:
    return "".join(part.get("text", "") for part in document["content"])


KEYS: Table = {
    _ACTION: ("kind", lambda action: _KINDS.get(action, "other")),
    _INPUT: ("raw_input", v.json_text),
    _OUTPUT: ("raw_output", v.json_text),
}
