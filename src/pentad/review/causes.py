"""Say why a run failed: as a person, or by asking a judge. The rules are in metrics/facts."""

from collections import Counter
from functools import partial
from typing import Literal

from pydantic import BaseModel

from pentad.formats import values
from pentad.grading.revise import Change, revise_runs, say_estimate
from pentad.ingest.record import rewrite
from pentad.judge_calls.judges import judge_for
from pentad.judges.judge import JudgeError, Prompt
from pentad.metrics.shapes.shown import show_trace
from pentad.model.cause import CAUSE_SOURCES, CAUSES, STAGES, Blame, find_cause, match_cause
from pentad.model.errors import InputError
from pentad.model.run import FailureStage, Run
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import find_run, forget_cause, lock_runs
from pentad.workspace import Workspace

_UNCLEAR = "unclear"
_INSTRUCTIONS = "\n".join(
    [
        "An agent or a team of agents failed the task. Find the earliest mistake without which it "
        f"would have succeeded, and name its cause and its stage. Say '{_UNCLEAR}' if the steps do "
        "not show it or no cause fits. Give the reason in one sentence that points to the step.",
        "Causes:",
        *(f"- {cause.name}: {cause.meaning}" for cause in CAUSES),
        "Stages:",
        *(f"- {stage}: {meaning}" for stage, meaning in STAGES.items()),
    ]
)
_NAMES = (*(cause.name for cause in CAUSES), _UNCLEAR)


class Diagnosis(BaseModel):
    reason: str = ""
    cause: Literal[_NAMES]  # type: ignore[valid-type]
    stage: FailureStage


def persons_blame(cause: str | None, stage: str | None, note: str | None) -> Blame | None:
    if not cause:
        if stage:
            raise InputError("A stage needs a cause. `pentad causes --list` has all 14.")
        return None
    found = find_cause(cause)
    with values.reading("The stage"):
        named = values.one_of(*STAGES)(stage) if stage else None
    return Blame(found.name, named or found.stage, "person", note or None)


def set_cause(
    workspace: Workspace,
    run_id: str,
    cause: str | None,
    stage: str | None = None,
    note: str | None = None,
) -> Run:
    """As a person, by MAST's name or number. None takes it back, and the rules speak again."""
    blame = persons_blame(cause, stage, note)
    with workspace.store.write() as tx:
        return replace_blame(tx, workspace, run_id, blame)


def replace_blame(tx: Tx, workspace: Workspace, reference: str, blame: Blame | None) -> Run:
    run_id = str(find_run(tx, workspace.project_id, reference).run_id)
    lock_runs(tx, workspace.project_id, [run_id])
    forget_cause(tx, workspace.project_id, run_id)
    run = find_run(tx, workspace.project_id, run_id)
    if run.status == "running":
        raise InputError(f"Run {run_id} is still running. Give it a cause once it has ended.")
    if blame:
        _put(blame, run)
    rewrite(tx, workspace, run)
    return run


def _put(blame: Blame, run: Run) -> None:
    run.root_cause, run.failure_stage, run.cause_source, run.cause_note = blame


def unexplained_runs(workspace: Workspace, selection: Selection) -> list[str]:
    """The ids of the failed runs that have no cause, or only a rule's."""
    with workspace.store.read() as tx:
        facts = load_facts(tx, selection)
    explained = facts["cause_rank"] > CAUSE_SOURCES.index("rule")
    return list(facts.run_ids[(facts["success"] == 0) & ~explained])


def _question(run: Run) -> Prompt:
    data = {
        "task": run.input,
        "steps": show_trace(run.spans) or run.turns,
        "answer": run.output,
        "reference": run.expected,
        "ending": run.stop_reason or run.terminated_by,
    }
    return Prompt(_INSTRUCTIONS, data)


async def diagnose(workspace: Workspace, selection: Selection) -> None:
    """Ask the judge about each of `unexplained_runs`. Asking again pays only for what is new."""
    judge = judge_for(workspace).metered("causes 1")
    run_ids = unexplained_runs(workspace, selection)
    outcomes = Counter[str]()

    async def ask(run: Run) -> Change | None:
        try:
            said = await judge.ask(_question(run), Diagnosis)
        except JudgeError as error:
            outcomes[f"The judge failed. {error}"] += 1
            return None
        cause = match_cause(said.cause)
        outcomes[f"The judge {'named a' if cause else 'could name no'} cause."] += 1
        note = f"{judge.name}: {said.reason}"
        return partial(_put, Blame(cause.name, said.stage, "judge", note)) if cause else None

    await say_estimate(workspace, run_ids, judge, lambda run: [_question(run)])
    await revise_runs(workspace, "Asking for causes", run_ids, ask, 2 * judge.config.concurrency)
    for outcome, count in outcomes.most_common(5):
        workspace.progress.say(f"{count:,} of {len(run_ids):,} failed runs: {outcome}")
