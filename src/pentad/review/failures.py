"""Failed runs, grouped by what they share. It needs no judge, though one can name the groups."""

import asyncio
import heapq
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from pentad.judge_calls.judges import judge_for
from pentad.judges.judge import JudgeError, Prompt
from pentad.metrics.facts.calls import calls_of, tool_name_of
from pentad.metrics.grounding.scores import claim_verdicts, is_supported
from pentad.model.errors import NotFoundError
from pentad.model.filter import FAILED
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.runs.failures import Faults, faults_of, newest_ids
from pentad.store.runs.records import load_runs
from pentad.text.alike import leaders
from pentad.text.masking import digest
from pentad.workspace import Workspace

MOST_GROUPED = 5000  # the newest failures
_EXAMPLES = 3
_LONGEST = 300  # of a text that is shown
_MOST_CLUES = 20  # of one run

Kind = Literal["error", "tool", "claim", "reason", "question", "metric", "other"]
SHARED: dict[Kind, str] = {
    "error": "Ended with an error",
    "tool": "The tool {name} failed",
    "claim": "Said without support",
    "reason": "Failed {name}",
    "question": "Asked something like",
    "metric": "Failed {name}, for various reasons",
    "other": "Nothing in common",
}
# A later round takes only the runs that the earlier ones left.
_ROUNDS: tuple[tuple[Kind, ...], ...] = (("error", "tool", "claim", "reason"), ("question",))
_ALIKE: dict[Kind, float] = {
    "error": 0.6,
    "tool": 0.5,
    "claim": 0.5,
    "reason": 0.4,
    "question": 0.5,
}


class Clue(NamedTuple):
    kind: Kind
    subject: str  # a tool or a metric
    text: str


@dataclass(frozen=True, slots=True)
class Example:
    run_id: str
    input: str
    output: str


@dataclass(frozen=True, slots=True, kw_only=True)
class FailureGroup:
    id: str
    kind: Kind
    subject: str | None
    text: str | None  # the commonest wording of what they share
    name: str | None = None  # a judge's
    n: int
    examples: list[Example]
    run_ids: list[str]  # the newest first


@dataclass(frozen=True, slots=True)
class Failures:
    n_failed: int
    n_grouped: int
    groups: list[FailureGroup]  # the largest first, and last those that share nothing

    def group(self, id_: str) -> FailureGroup:
        for group in self.groups:
            if group.id == id_:
                return group
        raise NotFoundError(
            f"These runs have no group '{id_[:40]}'. Groups change with the runs that are "
            "chosen, so list the failures again, with the same choice."
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def group_failures(tx: Tx, selection: Selection) -> Failures:
    """Each failure is in one group: the largest that it fits."""
    failed = newest_ids(tx, selection.where(FAILED))
    newest = failed[:MOST_GROUPED]
    faults = faults_of(tx, selection.project_id, newest)
    clues: dict[str, list[Clue]] = {run_id: [] for run_id in newest}
    examples = {}
    for some in chunks(newest, 100):
        for run in load_runs(tx, Selection(project_id=selection.project_id, run_ids=some)):
            run_id = str(run.run_id)
            clues[run_id] = list(dict.fromkeys(_clues(run, faults[run_id])))[:_MOST_CLUES]
            examples[run_id] = Example(run_id, _short(run.input), _short(run.output))
    found: dict[Clue, list[str]] = {}
    for kinds in _ROUNDS:
        taken = _largest_first(_sharing(clues, kinds))
        found |= taken
        for run_ids in taken.values():
            for run_id in run_ids:
                del clues[run_id]
    for run_id in clues:
        scores = faults[run_id].scores
        clue = Clue("metric", scores[0].metric, "") if scores else Clue("other", "", "")
        found.setdefault(clue, []).append(run_id)
    groups = [_group(clue, ids, examples) for clue, ids in found.items()]
    groups.sort(key=lambda group: (group.kind == "other", -group.n, group.id))
    return Failures(len(failed), len(newest), groups)


def _short(text: str | None) -> str:
    return " ".join((text or "")[: 4 * _LONGEST].split())[:_LONGEST]


def _clues(run: Run, faults: Faults) -> Iterator[Clue]:
    if "ERROR" in faults.kinds:
        raised = next((span.error for span in reversed(run.spans) if span.error), None)
        yield Clue("error", "", _short(run.stop_reason or raised or run.status))
    if run.input:
        yield Clue("question", "", _short(run.input))
    for score in faults.scores:
        if score.reason:
            yield Clue("reason", score.metric, _short(score.reason))
    for call in calls_of(run):
        if call.call_failed:
            said = call.tool_error or call.error or call.tool_result
            yield Clue("tool", tool_name_of(call), _short(said))
    for claim in claim_verdicts(run):
        if not is_supported(claim) and claim.claim_text:
            yield Clue("claim", "", _short(claim.claim_text))
            # One invented phrase turns up in many sentences. A single word says too little.
            for start, end in claim.unsupported or ():
                if " " in (words := _short((run.output or "")[start:end])):
                    yield Clue("claim", "", words)


def _sharing(clues: Mapping[str, list[Clue]], kinds: Sequence[Kind]) -> dict[Clue, list[str]]:
    """The runs that have each clue, or one like it."""
    held = [(id_, clue) for id_, its in clues.items() for clue in its if clue.kind in kinds]
    texts = defaultdict(list)
    for _, clue in held:
        texts[clue.kind, clue.subject].append(clue.text)
    leader = {key: leaders(some, _ALIKE[key[0]]) for key, some in texts.items()}
    sharing = defaultdict[Clue, dict[str, None]](dict)
    for run_id, clue in held:
        sharing[clue._replace(text=leader[clue.kind, clue.subject][clue.text])][run_id] = None
    return {clue: list(run_ids) for clue, run_ids in sharing.items()}


def _largest_first(sharing: Mapping[Clue, list[str]]) -> dict[Clue, list[str]]:
    """Groups of two or more with no run in common. A claim or an error wins a tie with a reason."""
    waiting = [(-len(run_ids), clue.kind == "reason", clue) for clue, run_ids in sharing.items()]
    heapq.heapify(waiting)
    taken, found = set[str](), {}
    while waiting:
        size, yields, clue = heapq.heappop(waiting)
        free = [run_id for run_id in sharing[clue] if run_id not in taken]
        if len(free) < 2:
            continue
        if len(free) < -size:
            heapq.heappush(waiting, (-len(free), yields, clue))
        else:
            found[clue] = free
            taken.update(free)
    return found


def _group(clue: Clue, run_ids: list[str], examples: Mapping[str, Example]) -> FailureGroup:
    distinct: dict[str, Example] = {}
    for run_id in run_ids:
        distinct.setdefault(examples[run_id].input, examples[run_id])
    return FailureGroup(
        id=digest(list(clue))[:8],
        kind=clue.kind,
        subject=clue.subject or None,
        text=clue.text or None,
        n=len(run_ids),
        examples=list(distinct.values())[:_EXAMPLES],
        run_ids=run_ids,
    )


class Title(BaseModel):
    name: str


_NAMING = (
    "These runs of an application failed, and have something in common. Name what goes wrong in "
    "them, in at most eight words, in the language of their inputs. Say only what they show."
)


async def named(workspace: Workspace, failures: Failures, most: int) -> Failures:
    """With a judge's names for the largest groups: one call each, and none for a repeat."""
    judge = judge_for(workspace).metered("failure groups 1")

    async def name(group: FailureGroup) -> FailureGroup:
        if group.kind == "other":
            return group
        shared = [part for part in (group.kind, group.subject, group.text) if part]
        examples = [{"input": each.input, "output": each.output} for each in group.examples]
        try:
            said = await judge.ask(Prompt(_NAMING, {"shared": shared, "runs": examples}), Title)
        except JudgeError as error:
            workspace.progress.say(f"Group {group.id} has no name. {error}")
            return group
        return replace(group, name=_short(said.name)[:100] or None)

    first = await asyncio.gather(*map(name, failures.groups[:most]))
    return replace(failures, groups=[*first, *failures.groups[most:]])
