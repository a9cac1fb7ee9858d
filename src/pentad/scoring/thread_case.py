"""A turn's own words, where an application logs the whole chat as a request or a reply."""

import ast
from typing import Any, Literal

import orjson

_ROLES = {"user": ("user", "human"), "assistant": ("assistant", "ai", "model")}
_HOLDERS = ("messages", "contents", "input", "history", "chat_history", "message", "kwargs")
_LONGEST_PRINTED = 200_000


def last_said(text: str, role: Literal["user", "assistant"]) -> str:
    """What `role` says in the last message that is its own. Other text comes back as it is.

    A reply is empty where the user has spoken since.
    """
    messages = _messages(_parsed(text)) if text.lstrip().startswith(("[", "{")) else []
    for message in reversed(messages):
        speaker = _speaker(message)
        words = _words(message.get("content", message.get("parts")))
        if speaker in _ROLES[role] and words:  # a tool's result may be sent as the user's message
            return words
        if role == "assistant" and speaker in _ROLES["user"] and words:
            return ""
    spoke = any(_speaker(message) in _ROLES["assistant"] for message in messages)
    return "" if role == "assistant" and spoke else text


def _parsed(text: str) -> Any:
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        try:  # as Python prints it
            return ast.literal_eval(text) if len(text) <= _LONGEST_PRINTED else None
        except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
            return None


def _messages(value: Any, depth: int = 0) -> list[dict[str, Any]]:
    if isinstance(value, dict) and _speaker(value) and value.keys() & {"content", "parts"}:
        return [value]
    if depth < 4 and isinstance(value, dict):
        held = (_messages(value.get(key), depth + 1) for key in _HOLDERS)
        found = next(filter(None, held), [])
        # Beside the history, the new message may have a key of its own.
        new = next((value[key] for key in _HOLDERS if isinstance(value.get(key), str)), None)
        return [*found, {"role": "user", "content": new}] if found and new else found
    if depth < 4 and isinstance(value, list):
        return [message for item in value for message in _messages(item, depth + 1)]
    return []


def _speaker(message: dict[str, Any]) -> str:
    return str(message.get("role") or message.get("type") or "").lower()


def _words(content: Any) -> str:
    if not isinstance(content, list):
        return content if isinstance(content, str) else ""
    parts = (
        part.get("text") or _plain(part) if isinstance(part, dict) else part for part in content
    )
    return "\n".join(part for part in parts if isinstance(part, str))


def _plain(part: dict[str, Any]) -> Any:
    return part.get("content") if part.get("type") == "text" else None
