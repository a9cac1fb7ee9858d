"""A row whose question, answer or both are chat messages."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.chat import add_message, is_message
from pentad.formats.runs.column_names import ColumnPlan
from pentad.formats.runs.either_answer import AN_ANSWER
from pentad.formats.runs.envelopes import ANSWER_KEYS, QUESTION_KEYS
from pentad.formats.runs.timeline import Timeline
from pentad.model.case import turns_of_chat
from pentad.model.run import Span
from pentad.text.masking import digest
from pentad.text.wording import listed

CHAT_COLUMNS = ("messages", "conversations", "conversation", "contents")
_HOLDERS = ("messages", "contents", "choices", "candidates", "generations", "message")
_TELLING = {*QUESTION_KEYS, *ANSWER_KEYS} - {*_HOLDERS}


def messages_in(value: Any) -> list[Any] | None:
    """Of a list of them, a request, a model's response or a graph's state."""
    if is_message(value):
        return [value]
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], list) and not is_message(value[0]):
            return messages_in(value[0])
        return value if any(map(is_message, value)) else None
    if not isinstance(value, dict):
        return None
    if value.get("object") == "response":
        return messages_in(value.get("output"))
    holder = next((key for key in _HOLDERS if value.get(key)), None)
    if holder is None or any(value[key] for key in value.keys() & _TELLING):
        return None
    held = value[holder]
    while holder in ("choices", "candidates", "generations") and held and isinstance(held, list):
        held = held[0]
    if holder in ("candidates", "generations") and isinstance(held, dict):
        held = held.get("message") or held.get("content")
    elif holder == "choices" and isinstance(held, dict):
        held = held.get("message")
    return messages_in(held)


def last_reply(value: Any) -> str | None:
    """The value's text if it is that, or else that of the last reply among its messages."""
    timeline = Timeline()
    for message in messages_in(value) or ():
        add_message(timeline, message)
    spoken = (span.content for span in reversed(timeline.spans) if span.is_turn)
    return value if isinstance(value, str) else next(spoken, None)


def conversation_in(
    row: Mapping[str, Any], plan: ColumnPlan, *, task: bool
) -> tuple[dict[str, Any], list[Span]] | None:
    """The row with text for its messages, and their steps. None where it has none."""
    column = {field: plan.fields[field][0] for field in plan.fields}
    if "events" in column or "spans" in column:
        return None
    said_in = (field for field in ("input", "output", "turns") if field in column)
    given = {field: v.structure(row[column[field]]) for field in said_in}
    history = next((name for name in plan.unknown if v.folded(name) in CHAT_COLUMNS), None)
    if given.get("turns") is not None and _is_more_than_turns(given["turns"]):
        history = column["turns"]
    elif "input" in given and (task or "output" in given):
        history = None
    before = messages_in(v.structure(row[history])) if history else None
    if asked := not before and not isinstance(given.get("input"), str):
        before, history = messages_in(given.get("input")), column.get("input")
    after = None if isinstance(given.get("output"), str) else messages_in(given.get("output"))
    replies = _steps(column["output"], after, Timeline()) if after else []
    if "grader" in column or not any(span.is_turn for span in replies):
        after, replies = None, []  # the answer's own JSON
    if not before and not after:
        return None

    rest, timeline = dict(row), Timeline()
    if system := rest.pop("system", None):
        add_message(timeline, {"role": "system", "content": system})
    if not any(map(_is_question, replies)):  # otherwise they repeat what came before
        opening = before or [
            {"role": "user", "content": v.take(row, column.get("input", ""), v.text)}
        ]
        _steps(str(history), _before_reply(opening, after), timeline)
    if before:
        del rest[str(history)]
    if after:
        _steps(column["output"], after, timeline)
        rest = _usage(given["output"]) | rest
    elif given.get("output") is not None:
        said = v.text(row[column["output"]])
        if not timeline.spans[-1:] or timeline.spans[-1].content != said:
            add_message(timeline, {"role": "assistant", "content": said})

    spans = timeline.spans
    question, answer = _last_exchange(spans, answered=not (task or "output" in given))
    if (asked and before) or given.get("input") is None:
        rest[column.get("input", "input")] = question
    if task and not after:
        if answer and "expected" not in column:
            rest["expected"] = answer
    elif after or given.get("output") is None:
        if answer is None and "output" not in given and "status" not in column:
            raise v.Unreadable(
                "the messages hold no reply. If they are tasks, pass them with --tasks.",
                str(history),
            )
        if not after and "output" not in given and "status" not in column:
            _refuse_open_question(str(history), spans, row, plan, is_request=asked)
        rest[column.get("output", "output")] = answer
    questions = [span.content for span in spans if _is_question(span)]
    if history == column.get("turns") or (task and len(questions) > 1):
        rest["turns"] = turns_of_chat(spans)
    if len(questions) > 1 and "task_id" not in column:  # many end in the same words
        rest["task_id"] = digest(questions)[:12]
    return rest, [] if task else spans


def _before_reply(chat: list[Any], reply: list[Any] | None) -> list[Any]:
    """A row may have the reply twice: as its output, and at the end of its messages."""
    if reply and chat[-len(reply) :] == reply:
        return chat[: -len(reply)]
    said = last_reply(reply) if reply and len(reply) == 1 else None
    return chat[:-1] if said and said == last_reply(chat[-1:]) else chat


def _refuse_open_question(
    history: str, spans: list[Span], row: Mapping[str, Any], plan: ColumnPlan, *, is_request: bool
) -> None:
    """The user's last words may be thanks, or what is asked after examples and earlier turns."""
    question, answer = _last_exchange(spans, answered=False)
    if question is None or answer is not None:
        return
    replies = [
        name
        for name in plan.unknown
        if v.folded(name) in ("chosen", "ideal") or AN_ANSWER.fullmatch(v.folded(name))
        if row[name] and isinstance(row[name], str | list | dict)
    ]
    if is_request or replies or ("expected" in plan.fields and "?" in question):
        raise v.Unreadable(
            "the messages end in a question with no reply. If they are tasks, pass them with "
            "--tasks. If a column holds the model's reply, name it with --map output=COLUMN. "
            f"The columns are: {listed([repr(name[:40]) for name in row], 30)}.",
            history,
        )


def _is_more_than_turns(turns: Any) -> bool:
    return isinstance(turns, list) and any(
        is_message(turn)
        and (
            not isinstance(turn, dict)
            or turn.get("role") in (None, "system", "developer", "tool", "function")
            or turn.get("tool_calls")
            or isinstance(turn.get("content"), list)
        )
        for turn in turns
    )


def _steps(column: str, messages: list[Any], timeline: Timeline) -> list[Span]:
    v.within(column, v.each(lambda message: add_message(timeline, message)), messages)
    return timeline.spans


def _is_question(span: Span) -> bool:
    return span.kind == "message" and span.agent_role == "user"


def _last_exchange(spans: list[Span], *, answered: bool) -> tuple[str | None, str | None]:
    """With `answered`, words that the user adds at the end are passed over."""
    question = waiting = answer = None
    for span in spans:
        if _is_question(span):
            waiting = "\n".join(filter(None, (waiting, span.content))) or None
        elif span.is_turn:
            question, waiting, answer = waiting or question, None, span.content or ""
    return (waiting, None) if waiting and (answer is None or not answered) else (question, answer)


def _usage(response: Any) -> dict[str, Any]:
    if not isinstance(response, dict) or not (usage := v.part(response, "usage")):
        return {}
    cached = ("cache_read_input_tokens", "cache_creation_input_tokens")  # Anthropic's are apart
    read = v.take(usage, "prompt_tokens", v.count) or v.take(usage, "input_tokens", v.count)
    return {
        "model": response.get("model"),
        "prompt_tokens": read and read + sum(v.take(usage, key, v.count) or 0 for key in cached),
        "completion_tokens": usage.get("completion_tokens", usage.get("output_tokens")),
    }
