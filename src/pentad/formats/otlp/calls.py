"""Tool calls that only messages tell of: a model asks, and a later prompt has the result."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import chain, dropwhile, groupby, takewhile
from typing import Any

from pentad.formats.otlp.endings import ANSWERING_TOOLS, REFUSED_CALL
from pentad.formats.otlp.messages import Message, read_back, since_request
from pentad.formats.otlp.notes import change, end_of, fill, notes_of, start_of
from pentad.formats.otlp.values import is_dump, text
from pentad.model.case import as_text
from pentad.model.run import Span

_BETWEEN_WORDS = re.compile("[ .:/]")  # as in `tool.execution:timetable`


def requested_calls(spans: list[Span]) -> list[Span]:
    """The calls that the models of a run asked for. `spans` are in order of starting."""
    asking = {span.span_id: notes_of(span).get("calls") for span in spans if span.kind == "llm"}
    if not any(asking.values()):
        return []
    requested: list[Span] = []
    unanswered: defaultdict[str | None, deque[Span]] = defaultdict(deque)
    for span in spans:
        if span.kind != "llm":
            continue
        if unanswered:
            _take_results(span, unanswered)
        calls = asking[span.span_id]
        if calls and calls != asking.get(span.parent_id):  # else two tracers saw one model call
            for call in _calls_of(span):
                call.seq = len(requested)
                requested.append(call)
                unanswered[call.call_id or call.tool_name].append(call)
    return requested


def calls_in_prompt(models: list[Span], spans: list[Span]) -> list[Span]:
    """Where no reply was seen to ask for a tool, the last prompt may still show that one did."""
    last = models[-1]
    if not last.input or '"role":"tool"' not in last.input:
        return []
    if len(models) == 1 and any(span.kind == "tool" for span in spans):
        return []  # the run was resumed, and its own calls have spans
    at = end_of(models[-2]) if len(models) > 1 else last.started_at
    return _answered(since_request(read_back(last.input)), last, at)


def calls_run_within(models: list[Span]) -> list[Span]:
    """Those that a client ran by itself, between model calls that have one span for all."""
    ran = ((model, notes_of(model).get("ran", ())) for model in models)
    return [call for model, said in ran for call in _answered(said, model, model.started_at)]


def _answered(messages: Sequence[Message], model: Span, at: datetime | None) -> list[Span]:
    calls = []
    for call, said in _paired(messages):
        made = Span(kind="tool", parent_id=model.parent_id or model.span_id, started_at=at)
        made.agent_name, made.tool_args = model.agent_name, call.get("arguments")
        made.tool_name = text(call["name"]) if call.get("name") else None
        if said.get("content") or said.get("is_error"):
            _give(made, said)
        calls.append(made)
    return calls


def _is_result(said: Message) -> bool:
    return said.get("role") == "tool"


def _paired(messages: Sequence[Message]) -> Iterator[tuple[Message, Message]]:
    """Each result of a chat, after its call. It stands in for one that the chat does not show."""
    asked: list[Message] = []
    for are_results, group in groupby(messages, _is_result):
        if not are_results:
            listed = (said["tool_calls"] for said in group if type(said.get("tool_calls")) is list)
            asked = [call for call in chain(*listed) if type(call) is dict]
            continue
        results = list(group)
        by_id = {text(call["id"]): call for call in asked if call.get("id")}
        latest = {text(said.get("tool_call_id")): said for said in results}  # some log one twice
        if len(by_id) == len(asked) and latest.keys() <= by_id.keys():
            yield from ((call, latest[id_]) for id_, call in by_id.items() if id_ in latest)
        else:  # with no ids, or made-up ones, they come in their calls' order
            calls = iter(asked[-len(results) :])
            yield from ((next(calls, said), said) for said in results)


def _give(call: Span, result: Message) -> None:
    words = text(result.get("content", ""))
    if result.get("is_error") or words.startswith(REFUSED_CALL):
        call.tool_error = words or "error"
    else:
        call.tool_result = words


def _calls_of(model: Span) -> Iterator[Span]:
    for call in notes_of(model)["calls"]:
        if call["name"] in ANSWERING_TOOLS:
            continue
        yield Span(
            kind="tool",
            parent_id=model.parent_id or model.span_id,
            agent_name=model.agent_name,
            call_id=call["id"],
            tool_name=call["name"],
            tool_args=call["arguments"],
            started_at=end_of(model),
        )


def _take_results(model: Span, unanswered: dict[str | None, deque[Span]]) -> None:
    """From the end of the prompt backwards, since some providers use an id again each turn."""
    prompt = read_back(model.input)
    last = [*takewhile(_is_result, reversed(prompt))][::-1]
    if last and not any("tool_call_id" in said or "name" in said for said in last):
        # Only their order tells whose they are.
        calls = _in_order(unanswered)
        for call, said in zip(calls, last, strict=True) if len(calls) == len(last) else ():
            if said.get("content") or said.get("is_error"):
                _give(call, said)
        unanswered.clear()
    elif any(_key(said) not in unanswered for said in last):
        _take_misnumbered(prompt, len(last), unanswered)
    for said in filter(_is_result, reversed(prompt)):
        if waiting := unanswered.get(key := _key(said)):
            _give(waiting.pop(), said)
            if not waiting:
                del unanswered[key]


def _key(result: Message) -> str:
    return text(result.get("tool_call_id") or result.get("name"))


def _in_order(unanswered: dict[str | None, deque[Span]]) -> list[Span]:
    return sorted(chain(*unanswered.values()), key=lambda call: call.seq)


def _take_misnumbered(
    prompt: list[Message], count: int, unanswered: dict[str | None, deque[Span]]
) -> None:
    """Where a provider gives no ids, a tracer may make some up from each part's place.

    One call's id may then be on another's result. Names and arguments show which calls they are.
    """
    if len(unanswered) > count or sum(map(len, unanswered.values())) != count:
        return
    calls, shown = _in_order(unanswered), [*_paired(since_request(prompt))][-count:]
    asked = [(call.tool_name, call.tool_args) for call in calls]
    if asked == [(call.get("name"), call.get("arguments")) for call, _ in shown]:
        for call, (_, said) in zip(calls, shown, strict=True):
            _give(call, said)
        unanswered.clear()


def join_calls(spans: list[Span], told: list[Span]) -> list[Span]:
    """Complete each tool span from the call in `told` that it is, and return the other calls."""
    if not told:
        return []
    by_id: defaultdict[str | None, deque[Span]] = defaultdict(deque)
    by_name: defaultdict[str | None, deque[Span]] = defaultdict(deque)
    with_ids = any(call.call_id for call in told)
    for span in sorted((span for span in spans if span.is_call), key=start_of):
        if with_ids and span.call_id not in (None, span.span_id):
            by_id[span.call_id].append(span)
        else:
            by_name[span.tool_name or span.name].append(span)

    untraced = []
    for call in told:
        if same := by_id.get(call.call_id) or by_name.get(call.tool_name):
            _complete(same.popleft(), call)
        else:
            untraced.append(call)
    # A tool span that fits no call may be one of them under another name. Better too few than two.
    unplaced = sum(span.kind == "tool" for left in by_name.values() for span in left)
    if untraced := untraced[unplaced:]:
        _take_errors(untraced, spans)
    return untraced


def _take_errors(calls: list[Span], spans: list[Span]) -> None:
    """A tracer that pentad does not know has a tool's span as a plain step.

    The model is told of a failure in words, which would pass for a result. The step is known by
    the tool's name, or by having raised those very words.
    """
    later = dropwhile(lambda span: span.kind != "llm", spans)
    steps = [span for span in later if span.kind == "other"]
    if not any(step.error for step in steps):
        return
    named: defaultdict[str | None, deque[Span]] = defaultdict(deque)
    for step in steps:
        for name in {step.name, *_BETWEEN_WORDS.split(step.name or "")}:
            named[name].append(step)
    for name, times in Counter(call.tool_name for call in calls).items():
        if len(named[name]) > times:  # some are retries, or not the tool at all
            del named[name]
    raised = {words: s.error for s in steps if s.error for words in _wordings(s.error)}
    for call in calls:
        same, told = named[call.tool_name], _wordings(call.tool_result or "")
        error = same.popleft().error if same else next(filter(None, map(raised.get, told)), None)
        if error:
            call.tool_result, call.tool_error = None, error


def _wordings(error: str) -> list[str]:
    """With and without the name of its class. One word may as well be a result."""
    return [words for words in (error.strip(), error.partition(": ")[2].strip()) if " " in words]


def _are_garbled(logged: Any, asked: dict[str, Any]) -> bool:
    """Whether a tracer logged a model's arguments wrapped, printed, or without their names."""
    if logged == asked or not asked:
        return False
    values = [*asked.values()]
    if type(logged) is dict:
        return any(held in (asked, values) for held in logged.values())
    return values in (logged, [logged]) or (type(logged) is str and is_dump(logged))


def _is_wrapped(given: str, logged: str | None) -> bool:
    """Whether the result that the model was given is one value in what the tracer logged."""
    if not logged or len(logged) <= len(given) or not is_dump(logged):
        return False
    return as_text([given])[1:-1] in logged or repr(given) in logged


def _complete(span: Span, call: Span) -> None:
    if isinstance(call.tool_args, dict) and _are_garbled(span.tool_args, call.tool_args):
        span.tool_args = call.tool_args
    fill(span, tool_args=call.tool_args, tool_name=call.tool_name)
    if span.tool_result is None and span.tool_error is None:
        fill(span, tool_result=call.tool_result, tool_error=call.tool_error)
    elif call.tool_result and _is_wrapped(call.tool_result, span.tool_result):
        change(span, tool_result=call.tool_result)
    if span.tokens is None and call.tokens is not None:
        usage = {"input_tokens": call.input_tokens, "output_tokens": call.output_tokens}
        fill(span, tokens=call.tokens, **usage)
