"""Say why a run failed: as a person, or by asking a judge. The rules are in metrics/facts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Literal

from pydantic import BaseModel

from pentad.formats import values
from pentad.grading.revise import Change, revise_runs, say_estimate
from pentad.ingest.record import rewrite
from pentad.judge_calls.judges import judge_for
from pentad.judges.judge import JudgeError, Prompt
from pentad.metrics.grounding.scores import claim_verdicts, is_supported
from pentad.metrics.shapes.shown import show_trace
from pentad.model.cause import (
    CAUSE_SOURCES,
    CAUSES,
    NO_CAUSE,
    OTHER,
    STAGES,
    Blame,
    Cause,
    find_cause,
    match_cause,
)
from pentad.model.errors import InputError
from pentad.model.filter import FAILED
from pentad.model.names import check_name, name_key
from pentad.model.run import FailureStage, Run
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, lock
from pentad.store.review.causes import delete_cause, insert_cause, known_causes
from pentad.store.runs.facts import load_facts
from pentad.store.runs.failures import Faults, faults_of
from pentad.store.runs.records import find_run, forget_causes, load_runs, lock_runs, run_id_of
from pentad.text.masking import mask
from pentad.workspace import Workspace

MOST_OWN_CAUSES = 100
LONGEST_MEANING = 300
_UNCLEAR = "unclear"
_RUNS_AT_ONCE = 100


def causes_of(workspace: Workspace) -> list[Cause]:
    with workspace.store.read() as tx:
        return known_causes(tx, workspace.project_id)


def add_cause(workspace: Workspace, name: str, meaning: str = "", stage: str | None = None) -> None:
    """One of the project's own. Given again, it gets the new meaning and stage."""
    name = name.strip()
    check_name("A cause's", name)
    if match_cause(name) or name_key(name) in map(name_key, (_UNCLEAR, OTHER, NO_CAUSE)):
        raise InputError(f"'{name}' is the name of a built-in cause. Choose another.")
    if len(meaning) > LONGEST_MEANING:
        raise InputError(f"Say what it means in at most {LONGEST_MEANING} characters.")
    with workspace.store.write() as tx:
        lock(tx, f"causes {workspace.project_id}")
        own = known_causes(tx, workspace.project_id)[len(CAUSES) :]
        same = (each for each in own if name_key(each.name) == name_key(mask(name)))
        old = next(same, Cause("", name, "reasoning", ""))
        if old not in own and len(own) >= MOST_OWN_CAUSES:
            raise InputError(f"A project can have {MOST_OWN_CAUSES} causes. Remove one first.")
        new = Cause("", old.name, _stage(stage) or old.stage, meaning.strip() or old.meaning)
        delete_cause(tx, workspace.project_id, old.name)
        insert_cause(tx, workspace.project_id, new)


def remove_cause(workspace: Workspace, name: str) -> None:
    """Its runs keep the name, and count as Other."""
    with workspace.store.write() as tx:
        cause = find_cause(name, known_causes(tx, workspace.project_id))
        if cause.id:
            raise InputError(f"'{cause.name}' is one of MAST's. Only your own can be removed.")
        delete_cause(tx, workspace.project_id, cause.name)


def _stage(stage: str | None) -> FailureStage | None:
    with values.reading("The stage"):
        return values.one_of(*STAGES)(stage) if stage else None


def persons_blame(
    known: Sequence[Cause], cause: str | None, stage: str | None, note: str | None
) -> Blame | None:
    if not cause:
        if stage:
            raise InputError("A stage needs a cause. `pentad causes --list` has them all.")
        return None
    if name_key(cause) == name_key(NO_CAUSE):
        return Blame(NO_CAUSE, None, "person", note or None)
    found = find_cause(cause, known)
    return Blame(found.name, _stage(stage) or found.stage, "person", note or None)


def set_causes(workspace: Workspace, causes: Mapping[str, str | None]) -> None:
    """As `set_cause`, by run, and all or none."""
    with workspace.store.write() as tx:
        known = known_causes(tx, workspace.project_id)
        blames = {cause: persons_blame(known, cause, None, None) for cause in set(causes.values())}
        replace_blames(tx, workspace, {run: blames[cause] for run, cause in causes.items()})


def set_cause(
    workspace: Workspace,
    run_id: str,
    cause: str | None,
    stage: str | None = None,
    note: str | None = None,
) -> Run:
    """As a person, by its name or MAST's number. None takes it back, and the rules speak again."""
    blame = persons_blame(causes_of(workspace), cause, stage, note)
    with workspace.store.write() as tx:
        replace_blames(tx, workspace, {run_id: blame})
        return find_run(tx, workspace.project_id, run_id)


def replace_blames(tx: Tx, workspace: Workspace, blames: Mapping[str, Blame | None]) -> None:
    """By anything that names a run."""
    project_id = workspace.project_id
    by_id = {run_id_of(tx, project_id, run): blame for run, blame in blames.items()}
    lock_runs(tx, project_id, by_id)
    for run_ids in chunks(by_id, _RUNS_AT_ONCE):
        forget_causes(tx, project_id, run_ids)
        runs = load_runs(tx, workspace.runs(run_ids))
        for run in runs:
            if run.status == "running":
                raise InputError(
                    f"Run {run.run_id} is still running. Give it a cause once it has ended."
                )
            if blame := by_id[str(run.run_id)]:
                _put(blame, run)
        rewrite(tx, workspace, *runs)


def _put(blame: Blame, run: Run) -> None:
    run.root_cause, run.failure_stage, run.cause_source, run.cause_note = blame


def unexplained_runs(workspace: Workspace, selection: Selection) -> list[str]:
    """The ids of the failed runs that have no cause, or only a rule's."""
    with workspace.store.read() as tx:
        facts = load_facts(tx, selection.where(FAILED))
    return facts.ids(~(facts["cause_rank"] > CAUSE_SOURCES.index("rule")))


def _instructions(known: Sequence[Cause]) -> str:
    lines = [
        "An agent or a team of agents failed the task. Find the earliest mistake without which it "
        f"would have succeeded, and name its cause and its stage. Say '{_UNCLEAR}' if the steps do "
        "not show it or no cause fits. Give the reason in one sentence that points to the step.",
        "Causes:",
        *(f"- {cause.name}: {cause.meaning}" for cause in CAUSES),
        *["- Any of those in `own_causes`."] * (len(known) > len(CAUSES)),
        "Stages:",
        *(f"- {stage}: {meaning}" for stage, meaning in STAGES.items()),
    ]
    return "\n".join(lines)


def _question(run: Run, faults: Faults, known: Sequence[Cause]) -> Prompt:
    unsupported = [claim.claim_text for claim in claim_verdicts(run) if not is_supported(claim)]
    besides = {
        "failed_metrics": {score.metric: score.reason for score in faults.scores},
        "unsupported_claims": unsupported,
        "own_causes": {cause.name: cause.meaning for cause in known if not cause.id},
    }
    data = {
        "task": run.input,
        "steps": show_trace(run.spans) or run.turns,
        "answer": run.output,
        "reference": run.expected,
        "ending": run.stop_reason or run.terminated_by,
    }
    return Prompt(_instructions(known), data | {key: v for key, v in besides.items() if v})


async def diagnose(workspace: Workspace, selection: Selection) -> None:
    """Ask the judge about each of `unexplained_runs`. Asking again pays only for what is new."""
    judge = judge_for(workspace).metered("causes 1")
    run_ids = unexplained_runs(workspace, selection)
    with workspace.store.read() as tx:
        faults = faults_of(tx, workspace.project_id, run_ids)
    known, outcomes = causes_of(workspace), Counter[str]()
    names = (*(cause.name for cause in known), _UNCLEAR)

    class Diagnosis(BaseModel):
        reason: str = ""
        cause: Literal[names]  # type: ignore[valid-type]
        stage: FailureStage

    def question(run: Run) -> Prompt:
        return _question(run, faults[str(run.run_id)], known)

    async def ask(run: Run) -> Change | None:
        try:
            said = await judge.ask(question(run), Diagnosis)
        except JudgeError as error:
            outcomes[f"The judge failed. {error}"] += 1
            return None
        cause = None if said.cause == _UNCLEAR else find_cause(said.cause, known)
        outcomes[f"The judge {'named a' if cause else 'could name no'} cause."] += 1
        note = f"{judge.name}: {said.reason}"
        return partial(_put, Blame(cause.name, said.stage, "judge", note)) if cause else None

    await say_estimate(workspace, run_ids, judge, lambda run: [question(run)])
    await revise_runs(workspace, "Asking for causes", run_ids, ask, 2 * judge.config.concurrency)
    for outcome, count in outcomes.most_common(5):
        workspace.progress.say(f"{count:,} of {len(run_ids):,} failed runs: {outcome}")
