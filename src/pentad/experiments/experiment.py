"""What an experiment is made of."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pentad.model.errors import InputError
from pentad.model.options import Options

if TYPE_CHECKING:
    from pentad.experiments.recording import Recording
    from pentad.model.run import Source

MOST_ATTEMPTS = 10_000  # of one task
MOST_AT_ONCE = 1000
DEFAULT_AT_ONCE = 4
DEFAULT_SECONDS = 600.0
_LONGEST_SECONDS = 7 * 86_400
_LARGEST_NUMBER = 2**63 - 1


@dataclass(frozen=True)
class Agent:
    name: str
    origin: str  # where it is defined, to tell it from another of that name
    # It is given a task's input and sources, and no more.
    answer: Callable[[str, "list[Source]", "Recording"], Awaitable[Any]]
    code: str = ""  # as far as it is known, to notice an edit


@dataclass(frozen=True, kw_only=True)
class Terms(Options):
    """What a store needs to know of an experiment."""

    batch: str
    attempts: int = 1
    retry_errors: bool = False

    def __post_init__(self) -> None:
        _check("--attempts", self.attempts, int, 1, MOST_ATTEMPTS)


@dataclass(frozen=True, kw_only=True)
class Experiment(Terms):
    agent: Agent
    concurrency: int = DEFAULT_AT_ONCE
    timeout: float = DEFAULT_SECONDS
    escalate_to: Agent | None = None
    gate: Any = None  # "format", "verifier", or a collection, its name or its file
    team: str | None = None
    model: str | None = None
    temperature: float | None = None
    seed: int | None = None
    max_messages: int | None = None

    @property
    def stated(self) -> dict[str, Any]:
        """The fields of Run that were given for every attempt."""
        given = vars(self) | {"model_name": self.model}
        names = ("team", "model_name", "temperature", "seed", "max_messages")
        return {name: given[name] for name in names if given[name] is not None}

    def __post_init__(self) -> None:
        super().__post_init__()
        _check("--concurrency", self.concurrency, int, 1, MOST_AT_ONCE)
        _check("--timeout", self.timeout, float, 0.001, _LONGEST_SECONDS)
        _check("--temperature", self.stated.get("temperature", 0), float, 0, 100)
        _check("--seed", self.stated.get("seed", 0), int, -_LARGEST_NUMBER, _LARGEST_NUMBER)
        _check("--max-messages", self.stated.get("max_messages", 1), int, 1, 10**9)
        if self.gate is not None and self.escalate_to is None:
            raise InputError("--gate decides when to escalate. Give --escalate-to as well.")


def _check(option: str, value: Any, kind: type, lowest: float, highest: float) -> None:
    is_number = isinstance(value, kind | int)
    if not is_number or not lowest <= value <= highest:
        number = "a whole number" if kind is int else "a number"
        raise InputError(f"{option} takes {number} from {lowest:,} to {highest:,}, not {value!r}.")
