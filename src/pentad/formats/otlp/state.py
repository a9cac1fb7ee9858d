"""The question or the answer in what a framework logged: its arguments, or its whole state.

Each is found only where the value leaves no doubt. None means that it was not understood.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from pentad.formats.otlp.chat import messages_in
from pentad.formats.otlp.envelopes import arguments
from pentad.formats.otlp.messages import last_reply, last_request
from pentad.formats.otlp.values import is_dump, is_printed_object, parsed, text

_SURE_QUESTIONS = (
    *("question", "user_question", "user_input", "user_query", "user_message", "user_msg"),
    *("query", "query_str"),
)
_QUESTIONS = (*_SURE_QUESTIONS, "input", "inputs", "prompt", "task", "message", "request")
_ANSWERS = (
    *("final_answer", "answer", "final_response", "final_output", "structured_response"),
    *("reply", "generation", "output_text"),
)
# These may as well hold a status, or what a step returned.
_PERHAPS_ANSWERS = ("output", "outputs", "response", "result", "raw", "content", "text", "message")
_BESIDE = ("history", "chat_history", "kwargs")
_DEEPEST = 6
_OPENING = 40  # characters of a reply, by which it is known in an object that was printed and cut


def question_in(logged: str) -> str | None:
    value = arguments(parsed(logged))
    if value is logged:
        return None
    if (found := _question(value, 0)) is not None:
        return found
    if len(nested := set(_nested_questions(value, 0))) == 1:
        return nested.pop()
    is_flat = type(value) is dict and not any(type(each) in (dict, list) for each in value.values())
    if not is_flat or not value:
        return None
    words = [each for each in value.values() if type(each) is str and each]
    if any(map(is_dump, words)):
        return None
    return words[0] if len(words) == len(value) == 1 else text(value)  # a function's arguments


def question_in_chat(value: Any) -> str | None:
    """None unless it holds chat messages. Beside them, the new one may have a key of its own."""
    beside = [value.get(key) for key in _BESIDE] if type(value) is dict else []
    if not (said := messages_in([value, *beside])):
        return None
    return _question(value, 0) or last_request(said)


def _question(value: Any, depth: int) -> str | None:
    if type(value) is str:
        return value if value.strip() and not is_dump(value) else None
    if type(value) is dict and depth < _DEEPEST:
        for key in _QUESTIONS:
            if key in value and (found := _question(value[key], depth + 1)):
                return found
    return last_request(messages_in(value))


def _nested_questions(value: Any, depth: int) -> Iterator[str]:
    """A pipeline's arguments are kept apart by the step that takes them."""
    for key, held in value.items() if type(value) is dict and depth < _DEEPEST else ():
        if key in _SURE_QUESTIONS and type(held) is str and held.strip() and not is_dump(held):
            yield held
        yield from _nested_questions(held, depth + 1)


def answer_in(logged: str, replies: Sequence[str]) -> str | None:
    """`replies` is what the run's models wrote, in order."""
    value = parsed(logged)
    if any(reply == logged or parsed(reply) == value for reply in replies[-1:]):
        return logged  # the model was asked for JSON
    if value is logged:
        is_reply = _is_only_reply(_printed_in(logged, replies), replies)
        # LlamaIndex prints an agent's result, and cuts it off.
        is_reply = is_reply or logged.startswith("StopEvent(result=AgentOutput(")
        return replies[-1] if is_reply and replies else None
    if (found := _answer(value, replies, 0)) is not None:
        return found
    if messages_in(value):
        return None
    is_chat = type(value) is dict and "last_message" in value  # Haystack's, beside all the others
    texts = set(_texts(value["last_message"] if is_chat else value, 0))
    printed = "\n".join(filter(is_printed_object, texts))
    held = texts.intersection(replies) | _printed_in(printed, replies)
    return replies[-1] if _is_only_reply(held, replies) else None


def _printed_in(logged: str, replies: Sequence[str]) -> set[str]:
    return {each for each in replies if repr(each[:_OPENING])[1:-1] in logged}


def _is_only_reply(held: set[str], replies: Sequence[str]) -> bool:
    """Of two, one may be a critic's. A single word may be a router's."""
    return bool(held) and held == {replies[-1]} and " " in replies[-1]


def _answer(value: Any, replies: Sequence[str], depth: int) -> str | None:
    if type(value) is str:
        return value if not is_dump(value) or value in replies[-1:] else None
    if type(value) is not dict or depth > _DEEPEST:
        return last_reply(messages_in(value))
    for key in _ANSWERS:
        if (held := value.get(key)) not in (None, ""):
            return _answer(held, replies, depth + 1) or text(held)
    if said := messages_in(value):
        return last_reply(said)
    for key in _PERHAPS_ANSWERS:
        found = _answer(value[key], replies, depth + 1) if key in value else None
        is_alone = len(value) == 1 and (key.startswith("output") or not replies)
        if found and (is_alone or _is_told(found, replies)):
            return found
    return None


def _is_told(found: str, replies: Sequence[str]) -> bool:
    """Whether a model wrote it, or most of it. With no model traced, whether it is prose."""
    if not replies:
        return " " in found
    last = replies[-1].strip()
    return found.strip() == last or (" " in found and (found in last or last in found))


def _texts(value: Any, depth: int) -> Iterator[str]:
    if type(value) is str:
        yield value
    elif type(value) in (dict, list) and depth < _DEEPEST:
        for item in value.values() if type(value) is dict else value:
            yield from _texts(item, depth + 1)
