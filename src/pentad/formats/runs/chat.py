"""Chat messages as steps: OpenAI's, Anthropic's, Gemini's, Bedrock's, LangChain's, ShareGPT's."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import chat_words as words
from pentad.formats import values as v
from pentad.formats.runs import run_parts
from pentad.formats.runs.timeline import Timeline
from pentad.model.run import NOT_AGENT_ROLES, Span

AGENT = "agent"

_ROLES = (
    {v.folded(name): role for name, role in words.ROLES.items()}
    | dict.fromkeys(("gpt", "chatgpt"), "assistant")
    | dict.fromkeys(("function", "observation", "functionresponse", "ipython"), "tool")
    | run_parts.OTHER_ROLES
)
_role = v.one_of("system", "user", "assistant", "tool", **_ROLES)
_KEYED_CALLS = ("functionCall", "function_call", "toolUse")
_MEDIA = ("image", "audio", "video", "file", "document")
_SAID = ("content", "value", "parts", "text", "tool_calls", "function_call")


def speaker(role: Any) -> dict[str, Any]:
    """A simulated user has usage and calls tools too; its role keeps those out of the totals."""
    if role in ("user", "system"):
        return {"agent_name": role, "agent_role": role}
    return {"agent_name": AGENT}


def is_message(value: Any) -> bool:
    """Stricter than `add_message`, since an answer's own JSON may have a `role` or a `type`."""
    message = _unwrapped(value)
    if not isinstance(message, Mapping) or not any(key in message for key in _SAID):
        return False
    return v.folded(str(_stated_role(message))[:40]) in _ROLES


def _stated_role(message: Mapping[str, Any]) -> Any:
    return message.get("role") or message.get("from") or message.get("type")


def _unwrapped(value: Any) -> Any:
    """LangChain's ways of saving a message, and the items that stand alone for a call."""
    if isinstance(value, list) and len(value) == 2 and value[0] in ("user", "human", "system"):
        return {"role": value[0], "content": value[1]}
    if not isinstance(value, Mapping):
        return value
    if value.get("lc") and isinstance(value.get("kwargs"), dict):
        kind = str(value.get("id")).rpartition(" '")[2].partition("Message")[0]
        return {**value["kwargs"], "role": kind.lower()}
    if value.keys() == {"type", "data"} and isinstance(value["data"], dict):
        return {"role": value["type"], **value["data"]}
    if value.get("from") == "function_call":
        calls = v.structure(value.get("value"))
        return {"role": "assistant", "tool_calls": calls if isinstance(calls, list) else [calls]}
    if not value.get("role") and value.get("type") in ("function_call", "reasoning"):
        return {"role": "assistant", "content": [value]}
    if value.get("type") == "function_call_output":
        return {
            "role": "tool",
            "tool_call_id": value.get("call_id"),
            "content": value.get("output"),
        }
    return value


def add_message(timeline: Timeline, value: Any, **measured: Any) -> list[Span]:
    """Returns the calls that it makes. `measured` are more fields of the step that is spoken."""
    message = v.mapping(_unwrapped(value)) or {}
    role = v.need({"role": _stated_role(message)}, "role", _role)
    key = next((key for key in _SAID[:4] if message.get(key) is not None), "refusal")
    if role == "tool":
        _add_result(timeline, message, message.get(key))
        return []
    who, content, listed = speaker(role), message.get(key), list[dict[str, Any]]()
    if isinstance(content, list):
        said = v.within(key, lambda blocks: _add_blocks(timeline, blocks, who, listed), content)
        if not said and content and role == "user" and not listed:
            return []  # it only carries tools' results
        content = said or None
    if documents := v.take(message, "retrieval_context", run_parts.sources):
        timeline.add(Span(kind="retriever", documents=documents, **who))
    spoken = {"kind": "message" if role in NOT_AGENT_ROLES else "llm", **who, **measured}
    timeline.add(Span(content=v.within(key, v.message_text, content), **spoken))
    # LangChain lists a call both ways.
    listed = v.parts(message, "tool_calls") or listed or [v.part(message, "function_call")]
    calls = [timeline.call(_call(call, who)) for call in listed if call]
    for made in v.take(message, "tools_called", run_parts.tool_calls) or ():
        span = Span(kind="tool", tool_name=made.name, tool_args=made.input_parameters, **who)
        calls.append(timeline.call(span))
        if made.output is not None:
            timeline.answer(None, result=v.text(made.output), tool_name=made.name)
    return calls


def _add_blocks(
    timeline: Timeline, blocks: list[Any], who: dict[str, Any], calls: list[dict[str, Any]]
) -> list[Any]:
    """Returns those that are said. Thinking is not the answer."""
    said = []
    for block in blocks:
        if not isinstance(block, dict):
            said.append(block)
            continue
        kind = str(block.get("type") or "")
        if kind in words.PROVIDERS_CALLS:
            timeline.call(_call(block, who))
        elif kind in words.CALLS:
            calls.append(block)
        elif call := next(filter(None, (v.part(block, key) for key in _KEYED_CALLS)), None):
            calls.append(call)
        elif result := v.part(block, "toolResult"):
            _add_result(
                timeline, result | {"call_id": result.get("toolUseId")}, result.get("content")
            )
        elif "reasoningContent" in block:
            if thought := v.part(v.part(block, "reasoningContent"), "reasoningText").get("text"):
                timeline.add(Span(kind="thought", content=v.text(thought), **who))
        elif kind.endswith("tool_result"):
            _add_result(timeline, block, block.get("content"))
        elif result := v.part(block, "functionResponse") or v.part(block, "function_response"):
            _add_result(timeline, result | {"call_id": result.get("id")}, result.get("response"))
        elif kind in words.THINKING or block.get("thought") is True:
            if thought := block.get(kind) or block.get("text") or block.get("summary"):
                timeline.add(Span(kind="thought", content=v.message_text(thought), **who))
        elif kind == "refusal":
            said.append(block.get("refusal") or "")
        elif "text" in block or any(
            word in (kind or str([*block])) for word in (*_MEDIA, "inline")
        ):
            said.append(block)
        else:
            raise v.Unreadable(
                f"a part of type {kind[:40]!r} with the keys {list(block)[:8]} is no text, image, "
                "thinking, tool call or result that pentad knows."
            )
    return said


def _first_label(record: Mapping[str, Any], *keys: str) -> str | None:
    return next(filter(None, (v.take(record, key, v.label) for key in keys)), None)


def _call(call: dict[str, Any], who: dict[str, Any]) -> Span:
    named = call["function"] if isinstance(call.get("function"), dict) else call
    return Span(
        kind="tool",
        call_id=_first_label(call, *words.CALL_IDS),
        tool_name=_first_label(named, *words.TOOL_NAMES, "function"),
        tool_args=next((named[key] for key in words.ARGUMENTS if named.get(key) is not None), None),
        **who,
    )


def _add_result(timeline: Timeline, message: Mapping[str, Any], content: Any) -> None:
    is_text = isinstance(content, list) and all(
        not isinstance(part, dict) or "text" in part or part.get("type") in _MEDIA
        for part in content
    )
    result = v.within("content", v.message_text if is_text else v.text, content) or ""
    error = message.get("error") or message.get("is_error") or message.get("status") == "error"
    if isinstance(error, dict):
        result = v.take(error, "message", v.text) or ""
    timeline.answer(
        _first_label(message, "tool_call_id", "tool_use_id", "call_id"),
        result=None if error else result,
        error=(result or "error") if error else None,
        tool_name=_first_label(message, "name", "function"),
        **speaker(message.get("requestor")),
    )
