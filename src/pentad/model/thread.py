"""Runs that share a thread, as a conversation.

A customer may come back to a thread for months. Each visit is scored by itself, so that a score
stays with the time that it measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from pentad.model.case import Case, case_from_run
from pentad.model.chat import last_said
from pentad.model.run import Run, Turn

LONGEST_PAUSE = timedelta(hours=1)
LONGEST_VISIT = timedelta(days=1)
MOST_EARLIER_RUNS = 50


@dataclass(frozen=True, slots=True)
class Visit:
    at: datetime | None  # its start, by which its scores know it; None for a thread's first
    runs: Sequence[Run]
    earlier: Sequence[Run]
    times: Sequence[datetime]  # of its runs
    arrived_at: datetime  # when the last of them was stored

    def case(self, chatbot_role: str | None = None) -> Case:
        thread_id = str(self.runs[0].thread_id)
        made = case_from_thread(thread_id, self.runs, self.earlier, chatbot_role=chatbot_role)
        return replace(made, visit_at=self.at)


def visit_starts(times: Sequence[datetime]) -> list[int]:
    """The places, among a thread's times in order, at which a visit begins."""
    starts: list[int] = []
    for place, time in enumerate(times):
        goes_on = bool(starts) and time - times[place - 1] <= LONGEST_PAUSE
        if not (goes_on and time - times[starts[-1]] < LONGEST_VISIT):
            starts.append(place)
    return starts


def case_from_thread(
    thread_id: str,
    runs: Sequence[Run],
    earlier: Sequence[Run] = (),
    *,
    chatbot_role: str | None = None,
) -> Case:
    """Each run's input is a user turn, and its output the reply."""
    if all(run.started_at for run in runs):
        runs = sorted(runs, key=lambda run: run.started_at or 0)
    every = [*earlier, *runs]
    logs_replies = any(run.output for run in every)

    def latest(name: str) -> Any:
        return next((value for run in reversed(every) if (value := getattr(run, name))), None)

    def extended(turns: list[Turn], some: Sequence[Run]) -> list[Turn]:
        for run in some:
            turns += _new_turns(run.turns, turns) if run.turns else _exchange(run, logs_replies)
        return turns

    before = extended([], earlier)
    return Case(
        target="thread",
        thread_id=thread_id,
        turns=extended([*before], runs)[len(before) :] or None,
        earlier_turns=before or None,
        context=latest("context"),
        scenario=latest("scenario"),
        expected_outcome=latest("expected_outcome"),
        chatbot_role=chatbot_role or latest("chatbot_role"),
        user_description=latest("user_description"),
        metadata=latest("metadata"),
        tags=latest("tags"),
    )


def _new_turns(stated: list[Turn], so_far: list[Turn]) -> list[Turn]:
    """A run may list the conversation from its start."""
    repeats = len(stated) > len(so_far) and all(
        (old.role, old.content) == (new.role, new.content)
        for old, new in zip(so_far, stated, strict=False)
    )
    return stated[len(so_far) :] if repeats else stated


def _exchange(run: Run, logs_replies: bool) -> list[Turn]:
    """A turn that got no answer has an empty reply, unless replies are not being recorded."""
    if run.status == "running" or (run.is_unread and run.status == "completed"):
        return []
    turns = [Turn("user", last_said(run.input, "user"))] if run.input else []
    # What a run that failed has as its output is the error, or a part that was cut off.
    has_failed = run.status != "completed"
    reply = "" if has_failed else last_said(run.output or "", "assistant")
    if reply.strip():
        case = case_from_run(run)
        turns.append(Turn("assistant", reply, case.retrieval_context, case.tools_called))
    elif turns and (has_failed or run.output is not None or (logs_replies and run.is_whole)):
        turns.append(Turn("assistant", ""))
    return turns
