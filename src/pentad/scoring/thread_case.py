"""Runs that share a thread, as a conversation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pentad.formats.otlp.chat import messages_in
from pentad.formats.otlp.messages import last_reply
from pentad.formats.otlp.state import question_in_chat
from pentad.formats.values import structure
from pentad.model.case import Case, case_from_run
from pentad.model.run import Run, Turn
from pentad.model.thread import Visit


def case_from_visit(visit: Visit, chatbot_role: str | None = None) -> Case:
    thread_id = str(visit.runs[0].thread_id)
    made = case_from_thread(thread_id, visit.runs, visit.earlier, chatbot_role=chatbot_role)
    return replace(made, visit_at=visit.at)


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
    turns = [Turn("user", question_in_chat(structure(run.input)) or run.input)] if run.input else []
    # What a run that failed has as its output is the error, or a part that was cut off.
    has_failed = run.status != "completed"
    reply = "" if has_failed else _reply_in(run.output or "")
    if reply.strip():
        case = case_from_run(run)
        turns.append(Turn("assistant", reply, case.retrieval_context, case.tools_called))
    elif turns and (has_failed or run.output is not None or (logs_replies and run.is_whole)):
        turns.append(Turn("assistant", ""))
    return turns


def _reply_in(output: str) -> str:
    """An application may log the whole chat. Its reply is empty where the user has spoken since."""
    said = messages_in(structure(output))
    is_chat = any(each["role"] in ("user", "assistant") for each in said)
    return last_reply(said) or "" if is_chat else output
