"""`pentad.trace_team`: an AutoGen team's `run_stream`, recorded."""

from collections.abc import AsyncGenerator
from typing import Any

from pentad.experiments.recording import Recording, TeamEnded, TeamMessage
from pentad.model.errors import InputError, described

_CHOICES = ("SelectSpeakerEvent", "SelectorEvent")


def is_team(found: Any) -> bool:
    """A team or a single agent, told without loading AutoGen."""
    bases = {(base.__module__.partition(".")[0], base.__name__) for base in type(found).__mro__}
    return not bases.isdisjoint({("autogen_agentchat", "Team"), ("autogen_agentchat", "ChatAgent")})


async def trace_team(
    team: Any,
    task: Any = None,
    *,
    cancellation_token: Any = None,
    output_task_messages: bool = True,
    thread_id: str | None = None,
    user_id: str | None = None,
    environment: str | None = None,
    expected: str | None = None,
) -> AsyncGenerator[Any, None]:
    """Yields what `team.run_stream(task=task)` yields, and records it as a run.

    Inside a traced call or an experiment, the team's steps join that run instead.
    """
    if not is_team(team):
        raise InputError(f"trace_team takes an AutoGen team or agent, not a {type(team).__name__}.")
    from pentad.integrations.autogen_managers import watched
    from pentad.integrations.tracing import provider
    from pentad.integrations.tracing.collector import Scope, attached, within
    from pentad.integrations.tracing.outbox import outbox
    from pentad.integrations.tracing.steps import open_scope

    enclosing = open_scope()
    scope = enclosing or Scope([])
    if enclosing is None:
        outbox().expect(scope)
    provider.tracer()
    context, recording = within(scope, muted=True), scope.recording
    stream = team.run_stream(
        task=task, cancellation_token=cancellation_token, output_task_messages=output_task_messages
    )
    ended = None
    try:
        async with watched(team, recording) as managers:
            try:
                while True:
                    with attached(context):  # and not while the caller has the message
                        message = await anext(stream, None)
                    if message is None:
                        return
                    ended = _note(message, recording, managers) or ended
                    yield message
            finally:
                with attached(context):
                    await stream.aclose()
    except GeneratorExit:
        ended = ended or _end(recording, TeamEnded("Cancelled: the stream was closed."))
        raise
    except BaseException as error:
        ended = ended or _end(recording, TeamEnded(described(error), failed=True))
        raise
    finally:
        if enclosing is None:
            stated = {"thread_id": thread_id, "user_id": user_id, "environment": environment}
            stated |= {"expected": expected, "name": team.name, "team": team.name}
            outbox().send(scope, keep=True, **stated, input=task if isinstance(task, str) else None)


def _note(message: Any, recording: Recording, managers: set[str]) -> TeamEnded | None:
    kind = getattr(message, "type", None)
    if kind is None:  # the TaskResult, whose messages repeat the stream
        return _end(recording, TeamEnded(message.stop_reason))
    was_noted_at_manager = kind in _CHOICES and message.source in managers
    if kind != "ModelClientStreamingChunkEvent" and not was_noted_at_manager:
        recording.append(TeamMessage(message.dump()))
    return None


def _end(recording: Recording, ended: TeamEnded) -> TeamEnded:
    recording.append(ended)
    return ended
