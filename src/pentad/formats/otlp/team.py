"""An AutoGen team's run. Its runtime spans carry the messages, each several times over."""

import re
from collections import Counter
from contextlib import suppress
from typing import Any

from pentad.formats.otlp.calls import join_calls
from pentad.formats.otlp.notes import fill, notes_of, set_note
from pentad.formats.runs.autogen_run import AutoGenRun
from pentad.formats.values import Unreadable
from pentad.model.run import MISSING_END, TOKENS_LOWER_BOUND, Run, Span

_HOUSEKEEPING = ("GroupChatReset", "GroupChatPause", "GroupChatResume")
_MANAGERS = ("Manager", "Orchestrator")
_MANAGERS_WITH_A_MODEL = ("SelectorGroupChatManager", "MagenticOneOrchestrator")
_TEAM_NAME = re.compile(r"autogen create (.+?)(?:Manager)?_[0-9a-f-]{36}\.")


def is_housekeeping(root: Span) -> bool:
    return notes_of(root).get("runtime") in _HOUSEKEEPING


def is_manager(span: Span) -> bool:
    """Whether the model calls under this span choose speakers, and are no agent's."""
    return bool(notes_of(span).get("recipient", "").endswith(_MANAGERS))


def ends_team(span: Span) -> bool:
    return notes_of(span).get("runtime") == "GroupChatTermination"


def add_team(run: Run, root: Span, marks: list[str]) -> None:
    """Add what the messages tell and the spans do not, and what the runtime knows of the run."""
    spans = run.spans
    told = AutoGenRun()
    for message in _each_message_once(spans):
        with suppress(Unreadable):  # it stays in its span's notes
            told.feed(message)
    steps = _unseen_by_tracers(told.run.spans, spans)
    run.spans = spans + [step for step in steps if not step.is_call]
    run.spans += join_calls(spans, [step for step in steps if step.is_call])
    run.input = run.input or told.run.input

    agents = {span.agent_name for span in spans if span.kind == "agent"}
    choices = [span for span in spans if span.overhead]
    for choice in choices:
        if (chosen := (choice.content or "").strip()) in agents:
            fill(choice, selected_next_agent=chosen)
    recipients = {notes_of(span).get("recipient") for span in spans}
    if not choices and not recipients.isdisjoint(_MANAGERS_WITH_A_MODEL):
        marks.append(TOKENS_LOWER_BOUND)

    if any(notes_of(span).get("runtime") == "GroupChatError" for span in spans):
        run.status = "crashed"
    if "runtime" in notes_of(root):  # no span of the caller's encloses the run
        run.started_at = run.latency_ms = None
        if named := _TEAM_NAME.match(root.name or ""):
            run.name = named[1]
        if notes_of(root)["runtime"] == "GroupChatStart" and not any(map(ends_team, spans)):
            marks.append(MISSING_END)


def _each_message_once(spans: list[Span]) -> list[dict[str, Any]]:
    """In the order of their making. Only the first span that carried a message keeps it."""
    messages: dict[str, dict[str, Any]] = {}
    for span in spans:
        if carried := notes_of(span).get("messages"):
            first = {each["id"]: each for each in carried if each["id"] not in messages}
            messages |= first
            set_note(span, "messages", list(first.values()) or None)
    return sorted(messages.values(), key=lambda message: str(message.get("created_at")))


def _unseen_by_tracers(steps: list[Span], spans: list[Span]) -> list[Span]:
    """Where an agent's model calls are traced, they have its usage and its words already."""
    said = Counter((span.agent_name, span.content) for span in spans if span.kind == "llm")
    traced = {agent for agent, _ in said}
    unseen = []
    for step in steps:
        if step.agent_name in traced:
            step.input_tokens = step.output_tokens = step.tokens = None
        if step.kind in ("message", "thought") and said[step.agent_name, step.content] > 0:
            said[step.agent_name, step.content] -= 1
        else:
            unseen.append(step)
    return unseen
