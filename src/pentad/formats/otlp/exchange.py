"""What a run was asked, what it answered, and how it ended. What is not found is marked.

The question and the answer are the outermost ones: the root's, or else those of the spans that
enclose the model calls, or else the model calls' own.
"""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from pentad.formats.otlp import doubts, state
from pentad.formats.otlp.endings import (
    ANSWERING_TOOLS,
    STEP_LIMIT,
    gave_up,
    ran_out,
    was_denied_tools,
    was_told_to_stop,
)
from pentad.formats.otlp.messages import last_request, read_back, transcript
from pentad.formats.otlp.notes import end_of, is_root, notes_of, start_of
from pentad.formats.otlp.places import text_at
from pentad.formats.otlp.values import is_dump, is_printed_object, is_withheld
from pentad.model.case import as_text
from pentad.model.run import NO_ANSWER, NO_QUESTION, PAUSED, Run, Span
from pentad.model.settings import TraceSettings
from pentad.text.thinking import without_thinking

_COMPARED = 8  # calls, so that the work stays linear


class _Trace:
    def __init__(self, run: Run, root: Span) -> None:
        self.root, self.spans = root, run.spans
        models = [s for s in self.spans if s.kind == "llm" and s.span_id and not s.overhead]
        # Where two tracers saw one call, the inner one may have recorded no text.
        with_text = {span.span_id for span in models if span.input or span.content}
        self.models = [s for s in models if s.span_id in with_text or s.parent_id not in with_text]

    @cached_property
    def outer(self) -> list[Span]:
        """The root, and then each span that encloses every model call, the outermost first."""
        if not self.models:
            agents = [span for span in self.spans if span.kind == "agent"]
            return [self.root, *agents] if len(agents) == 1 else [self.root]
        by_id = {span.span_id: span for span in self.spans}
        first, last = (_above(self.models[end], by_id) for end in (0, -1))
        shared = [span for id_, span in reversed(last.items()) if id_ in first]
        return [self.root, *(span for span in shared if span.kind in ("agent", "other"))]

    def is_late(self, span: Span) -> bool:
        """Whether it had not ended when the last model call began."""
        began, ended = self.models[-1].started_at if self.models else None, end_of(span)
        return began is None or ended is None or ended >= began

    def replies(self) -> list[str]:
        """A model may give a structured answer as the arguments of a call."""
        replies = [span.content for span in self.models if span.content and not _is_state(span)]
        calls = notes_of(self.models[-1]).get("calls") if self.models else None
        return [*replies, as_text(calls[-1]["arguments"])] if calls else replies


def _is_state(span: Span) -> bool:
    return "output" in notes_of(span).get("dump", ())


def _above(span: Span, by_id: Mapping[str | None, Span]) -> dict[str | None, Span]:
    above: dict[str | None, Span] = {}
    while span.parent_id and span.parent_id in by_id and span.parent_id not in above:
        span = by_id[span.parent_id]
        above[span.span_id] = span
    return above


def add_exchange(
    run: Run, root: Span, stated: Mapping[str, Any], named: TraceSettings, marks: list[str]
) -> None:
    """`stated` is what the spans say of their trace. The run has any input and output from that."""
    trace = _Trace(run, root)
    is_stated = "input" in stated or "output" in stated or "stated" in notes_of(root)
    if named.input:
        run.input = text_at(named.input, "input", [root, *run.spans]) or run.input
    if named.output:
        run.output = text_at(named.output, "output", [root, *run.spans[::-1]]) or run.output
    if run.input is None:
        run.input = _question(trace, stated.get("raw_input"))
        run.input = None if is_withheld(run.input) else run.input
    if run.input is None and not is_stated:
        marks.append(NO_QUESTION)
    if run.output is None:
        mark = _add_answer(run, trace, stated.get("raw_output"))
        marks += [mark] if mark and not (is_stated and mark == NO_ANSWER) else []


def _question(trace: _Trace, logged: str | None) -> str | None:
    if logged and (found := state.question_in(logged) if is_dump(logged) else logged):
        return found
    if found := _request(trace.root) or next(filter(None, map(_request, trace.outer[1:])), None):
        return found
    for place, span in enumerate(trace.spans):
        is_asked = span.kind in ("agent", "llm") and span.input and not span.overhead
        if is_asked and (found := _request(span)):
            found = doubts.question_within(found, trace.outer, trace.spans[:place])
            return None if len(trace.models) > 1 and _is_one_of_many(found, trace) else found
    return None


def _is_one_of_many(question: str, trace: _Trace) -> bool:
    """With no root, one function that ran twice on different requests shows it too."""
    if not is_root(trace.root):
        by_id = {span.span_id: span for span in trace.spans}
        first, last = trace.models[0], trace.models[-1]
        one, other = ([span, *_above(span, by_id).values()][-1] for span in (first, last))
        is_again = one is not other and one.name == other.name
        if is_again and question not in (_request(last) or question):
            return True
    is_afresh = doubts.is_asked_afresh(question, trace.models)
    return is_afresh or doubts.is_followed_up(trace.models, trace.spans)


def _request(span: Span) -> str | None:
    if span.tool_args is not None:
        return as_text(span.tool_args) if span.tool_args != {} else None
    if span.input and "input" in notes_of(span).get("dump", ()):
        return state.question_in(span.input)
    said = read_back(span.input)
    if said:
        return last_request(said)
    return (last_request(transcript(span.input)) if span.kind == "llm" else None) or span.input


def _add_answer(run: Run, trace: _Trace, logged: str | None) -> str | None:
    """Returns the mark of a run that has none."""
    root = trace.root
    if root.is_call:
        is_printed = is_printed_object((root.tool_result or "").strip("[]\"'"))
        run.output = None if is_printed else root.tool_result
        return NO_ANSWER if run.output is None and run.status == "completed" else None
    is_state = logged is not None and is_dump(logged)
    if logged is None:
        speakers = [root] if root.content is not None else trace.outer
        if speaker := next((span for span in speakers if span.content is not None), None):
            logged, is_state = speaker.content, _is_state(speaker)
    is_words = bool(logged) and not is_dump(logged or "")
    if not is_words and any("paused" in notes_of(s) and trace.is_late(s) for s in trace.spans):
        return PAUSED if run.status == "completed" else None

    if logged is not None:
        run.output = state.answer_in(logged, trace.replies()) if is_state else logged
        is_answered = run.output is not None
        if root.kind == "llm" and "calls" in notes_of(root) and "stated" not in notes_of(root):
            run.output, is_answered = None, False  # its words only announce the calls
        elif is_answered and trace.models and run.status == "completed":
            is_answered = _hold_against_model(run, trace)
    elif trace.models:  # `complete` finds it among their turns, and tells a critic from an author
        last = trace.models[-1]
        is_answered = bool(last.content) and "calls" not in notes_of(last) and not _is_state(last)
        reply = _spoken(last.content) or ""
        if is_answered and doubts.returned_other_words(trace.outer, reply, run.input):
            is_answered = False
        elif is_answered and last.content != reply:
            run.output = last.content
    else:
        is_answered = any(span.is_turn and span.content for span in trace.spans)
    if is_withheld(run.output or (trace.models[-1].content if trace.models else None)):
        run.output, is_answered = None, False
    run.output = _spoken(run.output)
    if run.status == "crashed":
        run.output = _last_words(run.output, trace)
    return _add_ending(run, trace, is_answered=is_answered)


def _hold_against_model(run: Run, trace: _Trace) -> bool:
    """Whether the output stands as the answer, given how the last model call ended."""
    output, last = run.output or "", trace.models[-1]
    if last.error:
        is_stale = any(span.error and span.content == output for span in trace.outer)
        if is_stale or (output.strip() and doubts.repeats_error(output, last)):
            run.status, run.output = "crashed", ""
        return run.status == "completed"
    if "calls" in notes_of(last):
        if doubts.is_from_calls(output, last, run.spans):
            doubts.drop_handing_in(run, last)
        elif _is_in_place_of_an_answer(output, trace):
            run.output = None
    elif last.content and output != last.content and not _is_state(last):
        is_bookkeeping = doubts.is_bookkeeping(output, last.content, run.input)
        run.output = None if is_bookkeeping else doubts.uncut(output, last.content)
    return run.output is not None


def _is_in_place_of_an_answer(output: str, trace: _Trace) -> bool:
    """After a model that still asked for tools: its own announcement, or an agent's stock reply.

    An application's own code may well word the answer from one call's result.
    """
    last = trace.models[-1]
    if gave_up(output) or any(call["name"] in ANSWERING_TOOLS for call in notes_of(last)["calls"]):
        return False
    if not output.strip() or output.strip() == (last.content or "").strip():
        return True
    is_agents = any(span.kind == "agent" and span.content for span in trace.outer)
    return is_agents and not any(output in (span.content or "") for span in trace.models)


def _last_words(output: str | None, trace: _Trace) -> str | None:
    """Of a run that crashed. They are not its error, a printed response or a call's preface."""
    failed = (span for span in trace.spans if span.error and output)
    is_error = any(doubts.repeats_error(output or "", span) for span in failed)
    is_printed = output is None and any(map(_is_state, trace.models))
    prefaces = (last.content for last in trace.models[-1:] if "calls" in notes_of(last))
    is_announced = any(words and output in (None, words) for words in prefaces)
    # For None, `complete` takes the last turn.
    return "" if is_error or is_printed or is_announced else output


def _spoken(reply: str | None) -> str | None:
    if reply is None or "<" not in reply or (rest := without_thinking(reply)) == reply:
        return reply
    return rest.strip()


def _add_ending(run: Run, trace: _Trace, *, is_answered: bool) -> str | None:
    if run.status != "completed":
        return None
    prompts = (span.input for span in reversed(trace.spans) if span.kind == "llm")
    is_cut = gave_up(run.output) or was_told_to_stop(next(prompts, None))
    is_cut = is_cut or was_denied_tools(trace.models, trace.spans)
    for span in trace.spans:
        if span.content and span.kind != "llm" and ran_out(span.content) and _is_state(span):
            is_cut = is_cut or any(span is each for each in trace.outer)
    if is_cut or (not run.output and any("limit" in notes_of(span) for span in trace.outer)):
        run.stop_reason = STEP_LIMIT
        run.output = run.output if is_answered else ""
        return None
    if is_answered:
        return None
    # Some tracers tell a failure on the agent's span or the model's, and not on the root.
    failed = (span for span in trace.spans if span.kind == "agent" and span.error)
    if is_root(trace.root) and (any(map(trace.is_late, failed)) or _broke_off(trace.models)):
        run.status, run.output = "crashed", _last_words(run.output, trace)
        return None
    return _after_calls(run, trace)


def _broke_off(models: list[Span]) -> bool:
    """Whether the last call failed, and none before it had replied in words."""
    if not models or not models[-1].error:
        return False
    return all(span.error or "calls" in notes_of(span) for span in models)


def _after_calls(run: Run, trace: _Trace) -> str | None:
    """A run whose last reply asked for tools waits for them, or was stopped after them."""
    asked = [notes_of(span).get("calls", ()) for span in trace.models]
    if not asked or not asked[-1] or not is_root(trace.root):
        return NO_ANSWER
    began = start_of(trace.models[-1])
    late = (span for span in trace.spans if span.is_call and start_of(span) >= began)
    earlier = {call["name"] for calls in asked[:-1] for call in calls}
    is_repeated = earlier.issuperset(call["name"] for call in asked[-1])
    # Where tools have no spans, only a further prompt could have shown the last results.
    is_hidden = is_repeated and not any(s.kind == "tool" and s.span_id for s in trace.spans)
    # A call that has run before, with these very arguments, waits for no one.
    made = [(call["name"], call["arguments"]) for calls in asked[:-1] for call in calls]
    is_again = all((call["name"], call["arguments"]) in made for call in asked[-1][:_COMPARED])
    answered = sum((span.tool_result, span.tool_error) != (None, None) for span in late)
    if answered < len(asked[-1]) and not is_hidden and not is_again:
        return PAUSED
    if not is_repeated:  # a tool that gives the answer ends a run too, but is called only once
        return NO_ANSWER
    run.stop_reason, run.output = STEP_LIMIT, ""
    return None
