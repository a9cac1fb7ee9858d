"""Why a run failed, and whose word on that counts.

The 14 modes, with their names and numbers, are MAST's: Cemri et al., "Why Do Multi-Agent LLM
Systems Fail?", arXiv:2503.13657, version 3. The descriptions and the stages are pentad's.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, get_args

from pentad.model.errors import InputError, did_you_mean
from pentad.model.names import name_key
from pentad.model.run import CauseSource, FailureStage, Run

CAUSE_SOURCES: tuple[CauseSource, ...] = get_args(CauseSource)  # a later one outranks an earlier
OTHER = "Other"  # how the board counts a reported cause that is not among the known ones
NO_CAUSE = "No cause"  # a person's word that none applies, which no rule or judge overrides

STAGES: dict[FailureStage, str] = {
    "planning": "Reading the task and deciding how to go about it.",
    "routing": "Choosing who acts next, and what they are told.",
    "tool_use": "Picking, calling or reading a tool.",
    "reasoning": "Getting from the material to an answer.",
    "verification": "Checking the answer.",
    "termination": "Deciding when to stop.",
}


@dataclass(frozen=True, slots=True)
class Cause:
    id: str  # empty for a project's own
    name: str
    stage: FailureStage  # where none is given
    meaning: str


# fmt: off
CAUSES = (
    Cause("FM-1.1", "Disobey task specification", "planning",
          "The task set a condition, and the result ignores it."),
    Cause("FM-1.2", "Disobey role specification", "routing",
          "One agent did what its role leaves to another, or forbids."),
    Cause("FM-1.3", "Step repetition", "reasoning",
          "The same call or message came again and again, and added nothing."),
    Cause("FM-1.4", "Loss of conversation history", "reasoning",
          "An agent went on as if part of the exchange had not happened."),
    Cause("FM-1.5", "Unaware of termination conditions", "termination",
          "Nobody brought the run to an end, so a limit had to."),
    Cause("FM-2.1", "Conversation reset", "routing",
          "The team went back to the start and lost what it had."),
    Cause("FM-2.2", "Fail to ask for clarification", "planning",
          "An agent guessed where a question would have settled it."),
    Cause("FM-2.3", "Task derailment", "planning",
          "The team ended up solving some other problem."),
    Cause("FM-2.4", "Information withholding", "routing",
          "A finding stayed with one agent while another lacked it."),
    Cause("FM-2.5", "Ignored other agent's input", "routing",
          "A teammate's result or objection changed nothing."),
    Cause("FM-2.6", "Reasoning-action mismatch", "reasoning",
          "An agent decided on one thing and did another."),
    Cause("FM-3.1", "Premature termination", "termination",
          "The team stopped with work still to do."),
    Cause("FM-3.2", "No or incomplete verification", "verification",
          "A wrong answer went out with nobody having looked at all of it."),
    Cause("FM-3.3", "Incorrect verification", "verification",
          "Someone checked the answer and judged it wrongly."),
)
# fmt: on


def _key(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.casefold()).removeprefix("fm")


_BY_KEY = {_key(spelt): cause for cause in CAUSES for spelt in (cause.id, cause.name)}
# Names from other versions of MAST, which also number the last two the other way round.
_BY_KEY |= {
    "actionreasoningmismatch": _BY_KEY["26"],
    "weakverification": _BY_KEY["32"],
    "noverification": _BY_KEY["32"],
    "noorincorrectverification": _BY_KEY["33"],
}
_NUMBERS = {cause.name: number for number, cause in enumerate(CAUSES, start=1)}
_NUMBERED = re.compile(r"\s*(?:fm\W?)?(\d[._]\d)(?!\d)(.*)", re.I | re.S)


def match_cause(text: str) -> Cause | None:
    """By name, number or both. The name decides, since numbers differ between versions."""
    if numbered := _NUMBERED.match(text):
        return _BY_KEY.get(_key(numbered[2]) or _key(numbered[1]))
    return None if _key(text).isdigit() else _BY_KEY.get(_key(text))


def find_cause(text: str, known: Sequence[Cause] = CAUSES) -> Cause:
    named = (cause for cause in known if name_key(cause.name) == name_key(text))
    if cause := next(named, None) or match_cause(text):
        return cause
    hint = did_you_mean(text, (cause.name for cause in known))
    raise InputError(
        f"There is no cause '{text[:100]}'.{hint} `pentad causes --list` has them all, and "
        "`pentad causes --add NAME` adds one of your own."
    )


class Blame(NamedTuple):
    """The fields of a run that say why it failed."""

    root_cause: str
    failure_stage: FailureStage | None
    cause_source: CauseSource
    cause_note: str | None

    @property
    def rank(self) -> int:
        return CAUSE_SOURCES.index(self.cause_source)


def blame_on(run: Run) -> Blame | None:
    """What the run says of itself, under MAST's name where it is one of the modes."""
    if run.root_cause is None:
        return None
    cause = match_cause(run.root_cause)
    name, stage = (cause.name, cause.stage) if cause else (run.root_cause, None)
    return Blame(name, run.failure_stage or stage, run.cause_source or "reported", run.cause_note)


def prevailing(
    stored: Blame | None, arriving: Blame | None, by_rule: Blame | None, *, failed: bool
) -> Blame | None:
    """A person's cause stays, whatever arrives. A rule's or a judge's goes with the failure."""
    if stored and stored.cause_source == "person":
        return stored
    least = CAUSE_SOURCES.index("judge" if failed else "reported")
    standing = [blame for blame in (arriving, stored) if blame and blame.rank >= least]
    return max(standing, key=lambda blame: blame.rank, default=by_rule)


def cause_number(root_cause: str) -> int:
    """Its place in CAUSES, counting from 1; 0 for any other cause."""
    return _NUMBERS.get(root_cause, 0)
