"""What a team's stream does not show: its managers' model calls and reasons, and its settings.

AutoGen has no public way to these, so every use of its private attributes is in this file.
"""

import json
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from autogen_agentchat.conditions import MaxMessageTermination
from autogen_agentchat.teams import MagenticOneGroupChat, SelectorGroupChat
from autogen_core import AgentId
from autogen_core.models import CreateResult
from autogen_core.utils import extract_json_from_str

from pentad.experiments.recording import ManagerCall, Recording, SpeakerChoice, TeamStarted


@asynccontextmanager
async def watched(team: Any, recording: Recording) -> AsyncIterator[set[str]]:
    """Yields the managers' names.

    The client is wrapped for one manager alone, so others that share it are not counted.
    """
    members = list(_members(team, set()))
    recording.append(_description(team, members))
    names = set()
    with ExitStack() as undo:
        for each in members:
            if isinstance(each, SelectorGroupChat | MagenticOneGroupChat) and not each._is_running:
                manager = await _manager_of(each)
                _watch(manager, recording, undo)
                names.add(manager._name)
        yield names


def _members(member: Any, seen: set[int]) -> Iterator[Any]:
    """It, and the teams and agents inside it: as participants, as a society, or as tools."""
    if member is None or id(member) in seen:
        return
    seen.add(id(member))
    yield member
    inner = [*getattr(member, "_participants", ()), getattr(member, "_team", None)]
    inner += [getattr(tool, "_task_runner", None) for tool in getattr(member, "_tools", None) or ()]
    for each in inner:
        yield from _members(each, seen)


async def _manager_of(team: Any) -> Any:
    if not team._initialized:
        await team._init(team._runtime)
    manager_id = AgentId(team._group_chat_manager_topic_type, team._team_id)
    return await team._runtime.try_get_underlying_agent_instance(manager_id)


def _watch(manager: Any, recording: Recording, undo: ExitStack) -> None:
    client, publish = manager._model_client, manager.publish_message
    speakers = {topic: name for name, topic in manager._participant_name_to_topic_type.items()}
    replies: list[str] = []
    previous = getattr(manager, "_previous_speaker", None)

    def spent(result: CreateResult, started: float) -> None:
        replies.append(str(result.content))
        recording.append(
            ManagerCall(
                manager._name,
                _settings_of(client).get("model"),
                result.usage.prompt_tokens,
                result.usage.completion_tokens,
                (time.perf_counter() - started) * 1000,
                datetime.now(UTC),
            )
        )

    async def publish_message(message: Any, topic_id: Any, **options: Any) -> None:
        nonlocal previous
        if type(message).__name__ == "GroupChatRequestPublish":
            speaker, reply = speakers[topic_id.type], replies[-1] if replies else None
            code, summary = _reason(manager, speaker, reply, previous)
            recording.append(
                SpeakerChoice(manager._name, speaker, code, summary, datetime.now(UTC))
            )
            previous = getattr(manager, "_previous_speaker", None)
            replies.clear()
        await publish(message, topic_id, **options)

    manager._model_client, manager.publish_message = _Metered(client, spent), publish_message
    undo.callback(setattr, manager, "_model_client", client)
    undo.callback(setattr, manager, "publish_message", publish)


def _reason(
    manager: Any, speaker: str, reply: str | None, previous: str | None
) -> tuple[str, str | None]:
    if not hasattr(manager, "_selector_func"):  # an orchestrator, whose reply is its ledger
        with suppress(LookupError, TypeError, json.JSONDecodeError):
            return "model", str(extract_json_from_str(reply or "")[0]["next_speaker"]["reason"])
        return "model", reply
    if reply is None:  # a function's choice is the only one that leaves the last speaker as it was
        by_function = manager._selector_func and manager._previous_speaker == previous
        return "function" if by_function else "only_candidate", None
    named = list(manager._mentioned_agents(reply, manager._participant_names))
    refused = speaker == previous and not manager._allow_repeated_speaker
    return "model" if named == [speaker] and not refused else "fallback", reply


class _Metered:
    def __init__(self, client: Any, spent: Callable[[CreateResult, float], None]) -> None:
        self._client, self._spent = client, spent

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    async def create(self, *args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter()
        result = await self._client.create(*args, **kwargs)
        self._spent(result, started)
        return result

    async def create_stream(self, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        started = time.perf_counter()
        async for chunk in self._client.create_stream(*args, **kwargs):
            if isinstance(chunk, CreateResult):
                self._spent(chunk, started)
            yield chunk


def _description(team: Any, members: list[Any]) -> TeamStarted:
    clients = [(each, getattr(each, "_model_client", None)) for each in members]
    agents = {
        each.name: _settings_of(client)
        for each, client in clients
        if client is not None and not hasattr(each, "_participants")
    }
    models = {name: each["model"] for name, each in agents.items() if each.get("model")}
    coordinates = {
        "model_name": "+".join(sorted(set(models.values()))) or None,
        "max_messages": min(_caps(team), default=None),
    }
    for name, kind in (("temperature", int | float), ("seed", int)):
        values = [each.get(name) for each in agents.values()]
        if values and isinstance(values[0], kind) and values.count(values[0]) == len(values):
            coordinates[name] = values[0]
    has_cache = any(type(client).__name__ == "ChatCompletionCache" for _, client in clients)
    return TeamStarted(models, coordinates, has_cache)


def _settings_of(client: Any) -> dict[str, Any]:
    """As AutoGen's own clients keep them, or else as attributes."""
    if type(client).__name__ == "ChatCompletionCache":
        client = client.client
    arguments = getattr(client, "_create_args", None) or {}
    given = dict(arguments.get("options") or {}) | arguments  # Ollama's are one level down
    found = {n: given.get(n, getattr(client, n, None)) for n in ("model", "temperature", "seed")}
    return found if isinstance(found["model"], str) else found | {"model": None}


def _caps(team: Any) -> Iterator[int]:
    """Each limit on messages or turns that would end the run by itself."""
    if (turns := getattr(team, "_max_turns", None)) is not None:
        yield turns
    conditions = [getattr(team, "_termination_condition", None)]
    for condition in conditions:
        if isinstance(condition, MaxMessageTermination):
            yield condition._max_messages
        elif type(condition).__name__ == "OrTerminationCondition":
            conditions += getattr(condition, "_conditions", ())
