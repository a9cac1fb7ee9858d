"""An AutoGen team's steps: its stream, with what was measured at its managers put in between."""

from collections import defaultdict, deque
from datetime import datetime

from pentad.experiments.recording import (
    ManagerCall,
    SpeakerChoice,
    TeamEnded,
    TeamMessage,
    TeamStarted,
)
from pentad.formats import values
from pentad.formats.runs.autogen_run import AutoGenRun
from pentad.model.run import TOKENS_LOWER_BOUND, Run, Span

CACHED_CLIENT = "cached_model_client"  # a run's mark

TeamEntry = TeamStarted | TeamMessage | ManagerCall | SpeakerChoice | TeamEnded


class TeamSteps:
    def __init__(self) -> None:
        self._stream = AutoGenRun()
        self._models: dict[str, str] = {}
        self._coordinates: dict[str, object] = {}
        self._marks: set[str] = set()
        self._ending = TeamEnded(None)
        # A manager works ahead of whoever reads the stream, so its choices wait for their place.
        self._choices: deque[Span] = deque()
        self._calls: defaultdict[str, list[ManagerCall]] = defaultdict(list)

    def add(self, entry: TeamEntry) -> list[Span]:
        """Returns the steps that it added or changed."""
        match entry:
            case TeamStarted():
                self._models |= entry.models
                self._coordinates = entry.coordinates | self._coordinates
                self._marks |= {CACHED_CLIENT} if entry.has_cache else set()
            case TeamMessage():
                return self._add_message(entry)
            case ManagerCall():
                self._calls[entry.manager].append(entry)
            case SpeakerChoice():
                choice = self._overhead(entry.manager, entry.at)
                choice.kind, choice.selected_next_agent = "selector", entry.speaker
                choice.selector_reason = {
                    "reason_code": entry.reason_code,
                    "summary": entry.summary,
                }
                self._choices.append(choice)
            case TeamEnded():
                self._ending = entry
        return []

    def finish(self) -> Run:
        self._place_choices(None)
        for manager, calls in list(self._calls.items()):  # those that led to no choice
            self._stream.timeline.add(self._overhead(manager, calls[-1].at))
        status = "crashed" if self._ending.failed else "completed"
        run = self._stream.finish(self._ending.stop_reason, status)  # type: ignore[arg-type]
        for name, value in self._coordinates.items():
            setattr(run, name, value)
        run.marks = sorted(self._marks) or None
        return run

    def _add_message(self, message: TeamMessage) -> list[Span]:
        try:
            self._place_choices(values.take(message.dumped, "created_at", values.moment))
            changed = list(self._stream.feed(message.dumped).values())
        except values.Unreadable:  # a message class of the team's own
            self._marks.add(TOKENS_LOWER_BOUND)
            return []
        for span in changed:
            if span.tokens is not None and not span.overhead:
                span.model_name = self._models.get(span.agent_name or "")
            elif (span.selector_reason or {}).get("reason_code") == "selector":
                self._marks.add(TOKENS_LOWER_BOUND)  # of a team that is out of our reach
        return changed

    def _place_choices(self, until: datetime | None) -> None:
        while self._choices and (until is None or (self._choices[0].started_at or until) <= until):
            self._stream.timeline.add(self._choices.popleft())

    def _overhead(self, manager: str, at: datetime) -> Span:
        """A step that carries the manager's calls since its last choice: retries and plans too."""
        span = Span(kind="other", agent_name=manager, overhead=True, started_at=at)
        if calls := self._calls.pop(manager, None):
            span.model_name = calls[-1].model_name
            span.input_tokens = sum(call.input_tokens for call in calls)
            span.output_tokens = sum(call.output_tokens for call in calls)
            span.attributes = {
                "model_calls": len(calls),
                "model_ms": sum(call.latency_ms for call in calls),
            }
        return span
