"""What is noted while an agent works. Noting is an append: `transcript` does the rest later."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pentad.formats.otlp.raw import RawSpan

# The parent of the topmost spans where no traced call encloses the run, as in an experiment.
NO_SPAN = "f" * 16


@dataclass(frozen=True, slots=True)
class TeamStarted:
    models: dict[str, str]  # by agent
    coordinates: dict[str, Any]  # fields of Run, such as temperature
    has_cache: bool


@dataclass(frozen=True, slots=True)
class TeamMessage:
    dumped: dict[str, Any]


@dataclass(frozen=True, slots=True)
class ManagerCall:
    """A model call of a selector or an orchestrator, which the team's stream does not show."""

    manager: str
    model_name: str | None
    input_tokens: int
    output_tokens: int
    latency_ms: float
    at: datetime


@dataclass(frozen=True, slots=True)
class SpeakerChoice:
    manager: str
    speaker: str
    reason_code: str
    summary: str | None
    at: datetime


@dataclass(frozen=True, slots=True)
class TeamEnded:
    stop_reason: str | None
    failed: bool = False


@dataclass(frozen=True, slots=True)
class TeamResult:
    """What an agent returns that ran a team itself: the `TaskResult`, dumped."""

    messages: list[dict[str, Any]]
    stop_reason: str | None


Entry = RawSpan | TeamStarted | TeamMessage | ManagerCall | SpeakerChoice | TeamEnded
Recording = list[Entry]  # of one run; any thread may append to it
