"""What stands where a question, an answer or a count would, held against the rest of its trace.

These hold for any framework. Each knows a kind of mistake, and no framework's own words.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from pentad.formats.otlp import state
from pentad.formats.otlp.messages import Message, read_back, transcript
from pentad.formats.otlp.notes import change, end_of, notes_of, start_of
from pentad.formats.otlp.values import is_dump, json_text, parsed, text
from pentad.model.case import as_text
from pentad.model.run import Run, Span

_STATUS = re.compile(
    r"(?:\w+\.)?(?:ok|success(?:ful)?|succeeded|done|completed?|finished|stop|_*end_*|true|false)"
    r"|[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}",
    re.IGNORECASE,
)
_CUT = re.compile(r"\s*[\[(<]?(?:\.\.\.|…)\s*(?:[\[(<]?truncated\b.{0,30})?[\])>]?$", re.IGNORECASE)
# A model's words for a program, or a program's for a model: data, code, tags or a loop's labels.
_FOR_A_MACHINE = re.compile(
    r"\A\s*[\[{<]|```|</\w+>\s*\Z|^(?:Action|Observation|Tool|Error)\b[\w ]{0,20}:", re.MULTILINE
)
_UNREAD = {side: (f".{side}", f".{side}s") for side in ("input", "output")}
_END = 60  # characters
_LEAST_ERROR = 12  # characters; a shorter message may be any word of an answer


def is_bookkeeping(output: str, reply: str, question: str | None) -> bool:
    """Whether a step returned nothing, a status, an id or the question, and not the `reply`."""
    output = output.strip()
    is_bare = not output or output == question or _STATUS.fullmatch(output) is not None
    return is_bare and not (output and output.casefold() in reply.casefold())


def uncut(output: str, reply: str) -> str:
    """Some tracers shorten a step's output, and not the model's."""
    if "..." not in output and "…" not in output:
        return output
    cut = _CUT.search(output, max(len(output) - _END, 0))
    return reply if cut and cut.start() and reply.startswith(output[: cut.start()]) else output


def repeats_error(output: str, failed: Span) -> bool:
    """A framework may catch an error, and return that as its result."""
    error, output = (failed.error or "").strip(), output.strip()
    shorter, longer = sorted((error, output), key=len)
    message = shorter.partition(": ")[2] or shorter  # without the name of its class
    # The answer "3" is not the end of "Error code: 503".
    is_mid_word = output[:1].isalnum() and error.removesuffix(output)[-1:].isalnum()
    is_its_end = error.endswith(output) and not is_mid_word
    return is_its_end or (len(message) >= _LEAST_ERROR and message in longer)


def _holds(arguments: Any, answer: str) -> bool:
    whole = parsed(answer)
    values = arguments.values() if type(arguments) is dict else ()
    return arguments == whole or any(each in (answer, whole) for each in values)


def is_from_calls(output: str, model: Span, spans: Sequence[Span]) -> bool:
    """Whether it is what the model's calls were given, or is made of what they returned."""
    if any(_holds(call["arguments"], output) for call in notes_of(model)["calls"]):
        return True
    results = (s.tool_result for s in spans if s.is_call and start_of(s) >= start_of(model))
    return any(each and (each in output or output in each) for each in results)


def drop_handing_in(run: Run, model: Span) -> None:
    """A call that only hands the answer in is no tool, and its echo is no evidence for it."""
    answer, began = run.output or "", start_of(model)
    for span in [s for s in run.spans if s.kind == "tool" and start_of(s) >= began]:
        is_echo = span.tool_result is None or answer in span.tool_result
        is_echo = is_echo or parsed(span.tool_result) == span.tool_args
        is_more_than_a_word = " " in answer or answer.startswith("{")
        if is_echo and is_more_than_a_word and _holds(span.tool_args, answer):
            if span.span_id:
                change(span, kind="other")
            else:
                run.spans = [each for each in run.spans if each is not span]


def _unread(spans: Sequence[Span], side: str) -> Iterator[str]:
    """What a tracer that pentad does not know logged as their input or output."""
    for span in spans:
        for key, value in (span.attributes or {}).items():
            if type(value) is str and (key == side or key.endswith(_UNREAD[side])):
                yield json_text(value).strip()


def returned_other_words(outer: Sequence[Span], reply: str, question: str | None) -> bool:
    """Whether the application seems to have answered otherwise than its model's last `reply`."""
    for logged in _unread(outer, "output"):
        said = state.answer_in(logged, [reply]) if is_dump(logged) else logged
        is_words = said is not None and not is_bookkeeping(said, reply, question)
        if is_words and uncut(said or "", reply).strip() != reply.strip():
            return True
    return False


def question_within(prompt: str, outer: Sequence[Span], before: Sequence[Span]) -> str:
    """A template's prompt is not the question, if the steps `before` it show what was filled in."""
    for logged in _unread(outer, "input"):
        given = state.question_in(logged) if is_dump(logged) else logged
        if given and " " in given and given in prompt:
            return given
    search = next((span for span in before if span.kind == "retriever"), None)
    query = search and search.tool_args
    query = query.get("query") if type(query) is dict else query
    if search is None or type(query) is not str or not query.strip():
        return prompt
    # A query may as well be a few words out of the question. Those have no place of their own.
    start, _, end = prompt.rpartition(query)
    is_apart = query in prompt and (not start or start.endswith(("\n", ": ", ">")))
    is_apart = is_apart and (not end or end.startswith(("\n", "<")))
    passages = [found.text for found in search.documents or ()]
    return query if is_apart and any(each in prompt for each in passages) else prompt


def is_asked_afresh(question: str, models: Sequence[Span]) -> bool:
    """Whether one agent was also asked something else, with no word of the first exchange.

    A span may enclose a whole session. Its first question and last answer are then no pair.
    """
    first, instructions = models[0], None
    for before, span in pairwise(models):
        prompt = span.input or ""
        if not prompt or "calls" in notes_of(before) or _quotes(prompt, question):
            continue
        if span.name != first.name or span.agent_name != first.agent_name:
            continue
        reply = (before.content or "").strip()
        is_chained = reply and _quotes(prompt, reply)
        instructions = _instructions(first) if instructions is None else instructions
        if instructions and not is_chained and _instructions(span) == instructions:
            return True
    return False


def is_followed_up(models: Sequence[Span], spans: Sequence[Span]) -> bool:
    """Whether a reply in words was met with a further request in the same chat.

    It may be the user's next question, or the application's own prompt to think again.
    """
    tools = sorted(start_of(span) for span in spans if span.kind == "tool")
    for before, span in pairwise(models):
        reply = (before.content or "").strip()
        if not reply or "calls" in notes_of(before) or _FOR_A_MACHINE.search(reply):
            continue
        if bisect_left(tools, start_of(before)) != bisect_right(tools, start_of(span)):
            continue
        chat = read_back(span.input) or transcript(span.input)
        ending = [(said.get("role"), text(said.get("content", "")).strip()) for said in chat[-2:]]
        is_met = len(ending) == 2 and ending[0] == ("assistant", reply) and ending[1][0] == "user"
        if is_met and not _FOR_A_MACHINE.match(ending[1][1]):
            return True
    return False


def _quotes(prompt: str, words: str) -> bool:
    return words in prompt or as_text([words])[2:-2] in prompt  # a chat is written as JSON


def _instructions(model: Span) -> list[Message]:
    return [said for said in read_back(model.input)[:1] if said.get("role") == "system"]


def hides_calls(spans: Sequence[Span], models: Sequence[Span]) -> bool:
    """Whether there may have been more model calls than have their usage in the trace."""
    if not models:  # where steps of an unknown kind have a total, so may others that lack one
        steps = (span for span in spans if span.kind == "other" and span.parent_id)
        return any(step.tokens and step.input_tokens is None for step in steps)
    last = models[-1]
    if not last.tokens or last is spans[-1] or "calls" in notes_of(last):
        return False
    # If tools ran within it, it is a whole loop, and may have the usage of its last call alone.
    # JavaScript's clock gives a quick tool and the next model call the same start.
    began, ended = start_of(last), end_of(last) or start_of(last)
    tools = (s for s in spans if s.kind == "tool" and s.parent_id in (last.parent_id, last.span_id))
    return any(began < start_of(tool) < ended for tool in tools)
