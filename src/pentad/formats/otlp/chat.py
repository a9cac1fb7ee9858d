"""Chat messages in any usual shape: the GenAI conventions', OpenAI's two, Anthropic's, Gemini's,
Bedrock's, LangChain's, Genkit's and the AI SDK's. Thinking is left out, and a picture only named.
"""

import re
from typing import Any

from pentad.formats.chat_words import (
    ARGUMENTS,
    CALL_IDS,
    CALLS,
    PROVIDERS_CALLS,
    RESULTS,
    ROLES,
    THINKING,
    TOOL_NAMES,
)
from pentad.formats.otlp.messages import Message, message, since_request, tool_call
from pentad.formats.otlp.values import parsed, records, text
from pentad.formats.printed import printed_or_text

# Where a request, a reply or a graph's state keeps its messages.
_HOLDERS = (
    *("messages", "contents", "choices", "generations", "candidates", "message", "new_message"),
    *("content", "output", "outputs", "input", "inputs", "update"),
)
# Keys that a client's result has, and that no one asks a model to write.
OF_A_RESPONSE = (
    r"usage\w*|\w*_usage|(?:finish|stop|done)_?[rR]easons?|choices|role|tool_?[cC]alls|logprobs"
    r"|(?:response|provider)_?[mM]etadata|additional_kwargs|(?:prompt|input|total)_?[tT]okens"
)
_IS_OF_A_RESPONSE = re.compile(OF_A_RESPONSE).fullmatch
_RAN_TOOLS = re.compile(r'"automatic_?[fF]unction_?[cC]alling_?[hH]istory": ?\[\s*\{')
_DEEPEST = 8
_TEXTS = frozenset({"text", "input_text", "output_text"})
# Gemini, Bedrock and Genkit give a part no type: its one key says what it is.
_KEYED = {
    **dict.fromkeys(("function_call", "functionCall", "toolUse"), "tool_call"),
    "toolRequest": "tool_call",
    "toolResponse": "tool_result",
    **dict.fromkeys(("function_response", "functionResponse", "toolResult"), "tool_result"),
    **dict.fromkeys(("thought", "reasoningContent", "reasoning", "cachePoint"), "reasoning"),
    "text": "text",
}
_MEDIA = ("image", "inline_data", "inlineData", "file_data", "fileData", "media")
_AROUND_WORDS = {"guardContent": "text", "citationsContent": "content"}  # Bedrock's
_FLAGS_ERROR = re.compile(r'"(?:status": ?"error"|is_error": ?true|response": ?\{"error")')
_PRINTED = re.compile(r"\{'|[A-Z]\w+\(\w+=")
_OF_A_CLIENT = re.compile(
    r"\b(?:role(?:=|': )'(?:assistant|model)'|type(?:=|': )'(?:\w+_call|reasoning)'"
    r"|(?:finish|stop)_reason(?:=|':))"
)
_CALL_IDS = (*CALL_IDS, "ref")
_ALL_CALLS = CALLS | PROVIDERS_CALLS
_PAUSES = frozenset({"tool_approval_request", "tool-approval-request"})


def messages(value: Any) -> list[Message]:
    """For an attribute that should hold nothing else."""
    sent = records(value)
    if not (found := messages_in(sent)) and sent:
        raise ValueError("no messages")
    return found


def messages_in(value: Any, depth: int = 0) -> list[Message]:
    """Empty for a value that is no message, and has none in a usual place."""
    if depth > _DEEPEST:
        return []
    if type(value) is list:
        if depth and len(value) == 2 and _role(value[0]) and type(value[1]) is str:
            return [message(*value)]
        return [found for item in value for found in messages_in(item, depth + 1)]
    if type(value) is not dict:
        return []
    if type(role := value.get("role")) is str:
        return _message(role, value)
    kind = value.get("type")
    if "lc" in value and type(value.get("kwargs")) is dict:
        # JavaScript's has no type.
        named = value["id"][-1:] if type(value.get("id")) is list else []
        return messages_in({"type": next(iter(named), None)} | value["kwargs"], depth + 1)
    if role := _role(kind):
        fields = value["data"] if type(value.get("data")) is dict else value
        return _message(role, fields) if "content" in fields else []
    if kind in ("function_call", "function_call_output"):  # an item of the Responses API
        return _message("assistant", {"content": [value]})
    if kind != "reasoning":
        for key in _HOLDERS:
            if key in value and (found := messages_in(value[key], depth + 1)):
                return found
    return []


def reply_in(response: Any) -> list[Message]:
    """Of what a model call logged. A client's own result may have a text, and no role."""
    if (found := messages_in(response)) or type(response) is not dict:
        return found
    if not (
        any(map(_IS_OF_A_RESPONSE, response)) or response.keys() >= {"text", "warnings", "files"}
    ):
        return []  # it is JSON that the model wrote
    said = _first(response, ("text", "content"))
    calls = _first(response, ("toolCalls", "tool_calls"))
    if type(said) is not str and not calls:
        return []
    return [message("assistant", said or None, calls_in(calls) if calls else ())]


def tools_run_in(response: str) -> list[Message]:
    """Gemini's client calls the functions that it is given, and returns only the last reply."""
    if type(held := parsed(response) if _RAN_TOOLS.search(response) else None) is not dict:
        return []
    history = _first(
        held, ("automatic_function_calling_history", "automaticFunctionCallingHistory")
    )
    return since_request(messages_in(history))


def _role(name: Any) -> str | None:
    return ROLES.get(name) if type(name) is str else None


def _message(role: str, sent: dict[str, Any]) -> list[Message]:
    """Each result among its parts is a message of its own."""
    content = sent.get("parts") or sent.get("content")
    listed = sent.get("tool_calls")
    calls = calls_in(listed) if type(listed) is list else []
    name, call_id = sent.get("name"), sent.get("tool_call_id")
    if role == "assistant" and type(content) is str and _PRINTED.match(content):
        content = [content]
    if type(content) is not list:
        whole = message(role, content, calls, call_id, name)
        return [_flagged(whole, sent) if whole["role"] == "tool" else whole]
    found: list[Message] = []
    said: list[str] = []
    for part in content:
        kind, fields = _part(part)
        if kind in _TEXTS:
            words = text(fields.get("content", fields.get("text")) or "")
            if role != "assistant" or (meant := _printed_reply(words)) is None:
                said.append(words)
                continue
            said += [each["content"] for each in meant if "content" in each]
            calls += [call for each in meant for call in each.get("tool_calls", ())]
        elif kind in _ALL_CALLS and not listed:
            calls.append(_call(fields))
        elif kind in RESULTS or kind.endswith("_tool_result"):
            result = _result(fields)
            # A tool's message may have its result twice, first as text.
            if (said or calls) and (role != "tool" or said != [result.get("content")]):
                found.append(message(role, _joined(said), calls, name=name))
            said, calls = [], []
            found.append(result)
        elif kind not in THINKING and kind not in _ALL_CALLS and kind not in _PAUSES:
            said.append(f"[{kind}]" if kind else text(part))
    if said or calls or not found:
        found.append(message(role, _joined(said), calls, call_id, name))
    return found


def _printed_reply(words: str) -> list[Message] | None:
    """A tracer may print a client's object in the place of its text. None for a model's words."""
    if not _PRINTED.match(words) or not _OF_A_CLIENT.search(words):
        return None
    found = printed_or_text(f"[{words}]")
    return messages_in(found) if type(found) is list else []


def _joined(said: list[str]) -> str | None:
    return "\n".join(filter(None, said)) if said else None


def _part(part: Any) -> tuple[str, dict[str, Any]]:
    if type(part) is not dict or not part:  # a tracer leaves a part empty that it does not know
        return "text", {"text": part}
    if type(kind := part.get("type")) is str:
        return "tool_call" if kind == "function" else kind, part
    for key, kind in _KEYED.items():
        if (held := part.get(key)) not in (None, False):
            return kind, held if type(held) is dict else part
    key, held = next(iter(part.items()))
    if len(part) == 1 and key == "json":
        return "text", {"text": text(held)}
    if len(part) == 1 and type(held) is dict:
        if words := key in _AROUND_WORDS and held.get(_AROUND_WORDS[key]):
            return "text", {"text": plain(words if type(words) is list else [words])}
        if "format" in held and "source" in held:  # a file, with all its bytes
            return key, part
    return next((key for key in _MEDIA if key in part), ""), part


def _first(fields: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (value := fields.get(key)) is not None:
            return value
    return None


def calls_in(value: Any) -> list[Message]:
    return [_call(call) for call in records(value) if type(call) is dict]


def _call(sent: dict[str, Any]) -> Message:
    named = sent["function"] if type(sent.get("function")) is dict else sent
    return tool_call(_first(sent, _CALL_IDS), _first(named, TOOL_NAMES), _first(named, ARGUMENTS))


def _result(sent: dict[str, Any]) -> Message:
    result = unboxed(sent.get("response"))
    result = _first(sent, ("result", "output", "content")) if result is None else result
    if type(result) is dict and result.keys() == {"type", "value"}:  # the AI SDK's
        sent = sent | {"is_error": result["type"] in ("error-text", "error-json")}
        result = result["value"]
    elif type(result) is dict and result.keys() == {"error"} and result["error"]:  # Gemini's
        sent, result = sent | {"is_error": True}, result["error"]
    said = message("tool", plain(result), (), _first(sent, _CALL_IDS), _first(sent, TOOL_NAMES))
    return _flagged(said, sent)


def _flagged(result: Message, sent: dict[str, Any]) -> Message:
    if sent.get("is_error") is True or sent.get("status") == "error":
        result["is_error"] = True
    return result


def restored_prompt(listed: list[Message], request: str) -> list[Message]:
    """A tracer's own list of messages may lack a result's failure, or a request in a wrapper."""
    last = listed[-1]
    is_flagged = last["role"] == "tool" and 'error"' in request and _FLAGS_ERROR.search(request)
    if not is_flagged and '"guardContent"' not in request:
        return listed
    sent = [each for each in messages_in(parsed(request)) if each["role"] != "system"]
    if not sent or sent[-1]["role"] != last["role"]:
        return listed
    return [each for each in listed if each["role"] == "system"] + sent


def plain(result: Any) -> Any:
    """A tool's result, as text where it is a list of parts of text or JSON."""
    if type(result) is list and result and all(map(_is_text_part, result)):
        return "\n".join(text(part.get("text", part.get("json"))) for part in result)
    return result


def unboxed(response: Any) -> Any:
    """Gemini takes only objects from a tool, so any other result is put into one."""
    is_boxed = type(response) is dict and response.keys() == {"result"}
    return response["result"] if is_boxed else response


def _is_text_part(part: Any) -> bool:
    if type(part) is not dict:
        return False
    is_text = type(part.get("text")) is str and part.keys() <= {"type", "text"}
    return is_text or part.keys() == {"json"}


def with_instructions(request: Any) -> list[Message]:
    """The messages of a request that keeps its system prompt apart, and may have a bare prompt."""
    sent = parsed(request)
    found = messages_in(sent)
    if type(sent) is not dict:
        return found
    if not found and (prompt := sent.get("prompt")):
        found = [message("user", prompt)] if type(prompt) is str else messages_in(prompt)
    config = sent["config"] if type(sent.get("config")) is dict else {}
    system = _first(sent, ("system", "instructions")) or config.get("system_instruction")
    return [message("system", system), *found] if found and type(system) is str else found
