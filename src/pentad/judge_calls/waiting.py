"""What one pass over some runs had to leave for later, because a judge could not be had."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from pentad.judge_calls.judges import judge_for
from pentad.judges.judge import JudgeBusyError, JudgeDefeated
from pentad.text.wording import counted
from pentad.workspace import Workspace

GRADE, CLAIMS, SCORE = "grade", "cross-examination", "score"
PROBE_SECONDS = 2.0  # for a command, whose user is watching


@dataclass
class Waiting:
    """Nothing is stored for what waits, so the next pass takes it up."""

    is_job: bool = False  # which is tried again, even for an item that defeats a working judge
    counts: Counter[str] = field(default_factory=Counter)
    outages: dict[str, JudgeBusyError] = field(default_factory=dict)  # by judge
    defeat: JudgeDefeated | None = None
    # Where it is a set: the runs whose scores are put off until the local model has graded them.
    ungraded: set[str] | None = None

    def holds(self, error: Exception | None, what: str, count: int = 1) -> bool:
        """Whether what met this error is left for later. If not, the error is its result."""
        if isinstance(error, JudgeDefeated):
            if not self.is_job:
                return False
            self.defeat = error
        elif isinstance(error, JudgeBusyError):
            self.outages.update(dict.fromkeys(error.judges, error))
        else:
            return False
        self.counts[what] += count
        return True

    @property
    def error(self) -> JudgeBusyError | None:
        if not self.outages:
            return self.defeat
        errors = [self.outages[judge] for judge in sorted(self.outages)]
        said = " ".join(dict.fromkeys(map(str, errors)))
        return JudgeBusyError(said, cause=errors[0].cause, judges=self.outages)

    def raise_any(self) -> None:
        if error := self.error:
            raise error

    def __str__(self) -> str:
        left = ", ".join(counted(count, what) for what, count in self.counts.items())
        return f"Still to be made: {left}. {self.error}"


async def judge_returns(workspace: Workspace, waiting: Waiting) -> bool:
    """For a command: wait for a judge that worked, and then went away. One that never answered is
    more likely set up wrongly, which its user should hear at once.
    """
    names = [name for name, error in waiting.outages.items() if error.cause != "cap"]
    patience = workspace.settings.judging.wait_seconds
    if not patience or not (names := await _that_answered(workspace, names)):
        return False
    workspace.progress.say(f"{waiting} Waiting up to {patience:g} s for the judge to return.")
    deadline = time.monotonic() + patience
    while (left := deadline - time.monotonic()) > 0:
        await asyncio.sleep(min(PROBE_SECONDS, left))
        if any([await judge_for(workspace, name).outage() is None for name in names]):
            return True
    return False


async def _that_answered(workspace: Workspace, names: Iterable[str]) -> list[str]:
    return [name for name in names if await judge_for(workspace, name).has_answered()]
