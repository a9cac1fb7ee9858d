"""Check the claims of stored runs against their sources, and keep the verdicts with the runs."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile

from pentad.judge_calls.parallel import each_in_parallel, off_the_loop
from pentad.judge_calls.waiting import CLAIMS, Waiting
from pentad.judges.judge import JudgeBusyError, JudgeDefeated, JudgeError
from pentad.metrics.facts.derivation import derive
from pentad.metrics.grounding.brief import Brief, brief_of
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.model.errors import VerifierUnavailable
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.batches import CLAIMS_SAMPLE, note
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import Prepared, locked_runs, pages_by_id, save_verdicts
from pentad.text.language import language_of
from pentad.text.masking import digest
from pentad.verification.examiner import Examiner, examiner_for, has_reported_verdicts
from pentad.verification.notices import Workload, say_left, say_uncalibrated
from pentad.workspace import Workspace

RUNS_AT_ONCE = 16
RUNS_PER_PAGE = 50
FAILURES_BEFORE_STOPPING = 20  # in a row
# Of a log's runs that have only tools' results to go by, this many are checked unless more are
# asked for. Those results are long, and the other figures should not wait for them.
SAMPLE_OF_A_LOG = 40
_OUTAGE = 2


@dataclass(slots=True)
class Examined:
    """What one cross-examination did."""

    verifier: str | None = None
    runs: int = 0
    claims: int = 0
    already: int = 0  # runs whose verdicts were current
    left: int = 0  # runs that were due and got no verdicts; running again takes them up
    error: Exception | None = None  # the reason for that: an outage if there was one, or the last
    uncalibrated: Counter[str] = field(default_factory=Counter)  # claims, by language


async def examine_run(workspace: Workspace, run: Run) -> Run:
    """A copy of a completed run, stored or not, with a verdict on each claim.

    The run itself comes back where there is no verifier or nothing to check. Raises
    VerifierUnavailable and JudgeError.
    """
    examiner = examiner_for(workspace)
    brief = brief_of(run, workspace.settings)
    if examiner is None or brief is None or has_reported_verdicts(run):
        return run
    return await examiner.examined(run, brief)


async def cross_examine(
    workspace: Workspace,
    selection: Selection,
    *,
    sample: int | None = None,
    waiting: Waiting | None = None,
) -> Examined:
    """`sample` is a number of runs.

    A missing model or a failing judge is told to the user and returned, never raised.
    """
    if not workspace.settings.has_verifier:
        return Examined()
    run_ids = await workspace.store.aread(partial(_runs_with_sources, selection))
    examiner = examiner_for(workspace) if run_ids else None
    if examiner is None:
        return Examined()
    summary = Examined(examiner.verifier.name)
    workload = Workload(examiner.verifier, examiner.splitter)
    due: list[str] = []
    taken = on_tools = 0
    is_sample = False
    async for run, brief in _briefs(workspace, run_ids):
        if sample is not None and taken >= sample:
            is_sample = True
            break
        is_current = examiner.is_current(run, brief)
        if not (is_current or brief.claims or claim_verdicts(run)):
            continue
        on_tools += brief.rests_on_tools
        is_spare = brief.rests_on_tools and on_tools > SAMPLE_OF_A_LOG
        if is_spare and sample is None and selection.batch is not None and not is_current:
            is_sample = True
            continue
        taken += 1
        if is_current:
            summary.already += 1
        else:
            due.append(str(run.run_id))
            await workload.add_run(run, brief)
    if (batch := selection.batch) is not None and selection.run_ids is None:
        drawn = taken if is_sample else None
        await workspace.store.awrite(
            lambda tx: note(tx, workspace.project_id, batch, CLAIMS_SAMPLE, drawn)
        )
    if due:
        await workload.announce(workspace.progress)
        with workspace.progress.task("Checking claims", workload.claims) as advance:
            await _examine_all(workspace, examiner, due, summary, advance)
        summary.left = len(due) - summary.runs
        say_uncalibrated(workspace.progress, summary.uncalibrated)
        if summary.left and not (waiting and waiting.holds(summary.error, CLAIMS, summary.left)):
            say_left(workspace.progress, summary.left, summary.error)
    return summary


def _runs_with_sources(selection: Selection, tx: Tx) -> list[str]:
    """In the order of a sample, which is the same for every batch of the same tasks."""
    facts = load_facts(tx, selection)
    # The facts that 0.1.0 stored do not count tools' results as sources.
    facts = facts.take((facts["has_sources"] == 1) | (facts["tool_calls"] > 0))
    attempts: Counter[str] = Counter()
    draws = {}
    for run_id, task_id in zip(facts.run_ids, facts.task_ids[facts.tasks], strict=True):
        attempts[task_id] += 1
        draws[run_id] = digest([task_id, attempts[task_id]])
    return sorted(draws, key=draws.__getitem__)


def _briefs(workspace: Workspace, run_ids: Iterable[str]) -> AsyncIterator[tuple[Run, Brief]]:
    def briefed(page: list[Run]) -> list[tuple[Run, Brief]]:
        runs = (run for run in page if not has_reported_verdicts(run))
        return [(run, brief) for run in runs if (brief := brief_of(run, workspace.settings))]

    pages = pages_by_id(workspace.store, workspace.project_id, run_ids, RUNS_PER_PAGE)
    return off_the_loop(map(briefed, pages))


async def _examine_all(
    workspace: Workspace,
    examiner: Examiner,
    run_ids: list[str],
    summary: Examined,
    advance: Callable[[int], None],
) -> None:
    failures = 0
    no_model: set[frozenset[str]] = set()  # one language's model may be at hand, and not another's

    def hopeful(_: object = None) -> bool:
        return failures < FAILURES_BEFORE_STOPPING

    def note_error(error: Exception) -> None:
        summary.error = max(error, summary.error, key=_weight)

    async def work(item: tuple[Run, Brief]) -> None:
        nonlocal failures
        run, brief = item
        languages = frozenset(language_of(claim.text) for claim in brief.claims)
        if not hopeful() or any(lacking <= languages for lacking in no_model):
            return
        try:
            examined = await examiner.examined(run, brief, advance)
        except VerifierUnavailable as error:
            note_error(error)
            no_model.add(languages)
        except JudgeError as error:
            note_error(error)
            failures += FAILURES_BEFORE_STOPPING if _weight(error) == _OUTAGE else 1
        else:
            failures = 0 if hopeful() else failures
            derived = await asyncio.to_thread(derive, examined, workspace.settings)
            save = partial(_save, workspace, run, Prepared(examined, derived))
            if await workspace.store.awrite(save):
                _count(summary, examined)

    await each_in_parallel(_briefs(workspace, takewhile(hopeful, run_ids)), work, RUNS_AT_ONCE)


def _weight(error: Exception | None) -> int:
    """An error that a later try may mend must not be hidden by one that it will not."""
    if isinstance(error, JudgeBusyError):
        return 1 if isinstance(error, JudgeDefeated) else _OUTAGE
    return 0


def _save(workspace: Workspace, before: Run, examined: Prepared, tx: Tx) -> bool:
    """Unless the run was changed or deleted while its claims were being checked."""
    unchanged = locked_runs(tx, workspace.project_id, [str(before.run_id)]) == [before]
    if unchanged:
        save_verdicts(tx, workspace.project_id, examined)
    return unchanged


def _count(summary: Examined, run: Run) -> None:
    verdicts = claim_verdicts(run)
    summary.runs += 1
    summary.claims += len(verdicts)
    summary.uncalibrated.update(str(v.language) for v in verdicts if v.calibrated is False)
