"""A recording as a run: step by step while it grows, and as a whole once it ends."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from heapq import merge

from pentad.experiments.recording import NO_SPAN, Recording
from pentad.experiments.team_steps import TeamSteps
from pentad.formats.otlp.assemble import runs_of
from pentad.formats.otlp.notes import Arrived, end_of, notes_of, start_of
from pentad.formats.otlp.raw import RawSpan
from pentad.formats.otlp.translate import translate
from pentad.model.run import UNREAD, Run, Span

_FROM_TEAM = ("stop_reason", "model_name", "temperature", "seed", "max_messages")


class Transcript:
    """For one thread at a time."""

    def __init__(self, recording: Recording) -> None:
        self._entries = recording
        self._read = 0
        self._team: TeamSteps | None = None
        self._traced: list[Arrived] = []

    def news(self) -> list[Span]:
        """The steps added or changed since this was last called."""
        entries = self._entries[self._read :]
        self._read += len(entries)
        changed = []
        for entry in entries:
            if isinstance(entry, RawSpan):
                arrived = translate(entry)
                if "set_up" not in notes_of(arrived.span):  # creating an agent is no step
                    self._traced.append(arrived)
                    changed.append(arrived.span)
            else:
                self._team = self._team or TeamSteps()
                changed += self._team.add(entry)
        return changed

    def finish(self) -> Run:
        """The run that the spans and the team tell of. It is not completed or graded."""
        self.news()
        traced = next(iter(runs_of(self._traced)), None) if self._traced else None
        if traced and traced.is_unread:  # whoever ran it knows the question and the answer
            traced.marks = [mark for mark in traced.marks or () if mark not in UNREAD] or None
        for span in traced.spans if traced else ():
            span.parent_id = None if span.parent_id == NO_SPAN else span.parent_id
        team = self._team.finish() if self._team else None
        if traced is None or team is None:
            return traced or team or Run()
        base = team
        if traced.is_whole:  # a traced call encloses the team
            base = replace(traced, **{name: getattr(team, name) for name in _FROM_TEAM})
            base.marks = [*(traced.marks or ()), *(team.marks or ())] or None
        base.spans = _interleaved(team.spans, _besides(traced.spans, team.spans))
        return base


def _besides(traced: list[Span], told: list[Span]) -> list[Span]:
    """A traced tool that a team called is one call. The team's step gains what the trace knows."""
    calls: defaultdict[str | None, deque[Span]] = defaultdict(deque)
    for span in told:
        if span.is_call:
            calls[span.tool_name].append(span)
    others = []
    for span in traced:
        if span.is_call and (waiting := calls.get(span.tool_name or span.name)):
            call = waiting.popleft()
            call.kind, call.documents = span.kind, span.documents
            call.span_id, call.latency_ms = span.span_id, span.latency_ms
        else:
            others.append(span)
    return others


def _interleaved(*timelines: list[Span]) -> list[Span]:
    """In order of time, and numbered afresh. Each timeline keeps its own order."""
    spans = []
    events = list(merge(*map(_events, timelines), key=lambda event: event[0]))
    for seq, (_, span, is_result) in enumerate(events, start=1):
        if is_result:
            span.result_seq = seq
        else:
            span.seq = seq
            spans.append(span)
    return spans


def _events(spans: list[Span]) -> Iterator[tuple[datetime, Span, bool]]:
    events = [(span.seq, start_of(span), span, False) for span in spans]
    events += [(s.result_seq, end_of(s) or start_of(s), s, True) for s in spans if s.result_seq]
    return (event[1:] for event in sorted(events, key=lambda event: event[0]))
