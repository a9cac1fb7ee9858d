"""Turn stored runs into a dataset, and say how to test a fix on it."""

import shlex
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from pentad.metrics.grounding.scores import claim_verdicts, is_supported
from pentad.metrics.grounding.sources import citable_sources
from pentad.model.errors import InputError, TooLargeError
from pentad.model.run import Run
from pentad.store.engine.statements import chunks
from pentad.store.runs.failures import Faults, faults_of
from pentad.store.runs.records import load_runs
from pentad.tasks.counterparts import identity
from pentad.tasks.datasets import add_new_tasks
from pentad.tasks.join import task_fields
from pentad.text.masking import digest
from pentad.workspace import Workspace

MOST_RUNS = 10_000
_ORIGIN = "origin"  # in a task's metadata
_MOST_LIMITS = 3


class Collected(NamedTuple):
    runs: int
    added: int
    known: int  # tasks that the dataset had already
    without_input: int  # runs that were left out


def collect_runs(workspace: Workspace, alias: str, run_ids: Sequence[str]) -> Collected:
    """Runs with the same question and sources make one task. It is one change, to undo."""
    if len(run_ids) > MOST_RUNS:
        raise TooLargeError(
            f"That is {len(run_ids):,} runs, and {MOST_RUNS:,} can be added at once. "
            "Choose a shorter time, or add a condition."
        )
    tasks: dict[object, Run] = {}
    usable = 0
    with workspace.store.read() as tx:
        faults = faults_of(tx, workspace.project_id, run_ids)
        for some in chunks(run_ids, 100):
            for run in load_runs(tx, workspace.runs(some)):
                if (run.input or "").strip():
                    task = _task(run, faults[str(run.run_id)], workspace)
                    tasks.setdefault(identity(task), task)
                    usable += 1
    if not tasks:
        why = "None of these runs has an input" if run_ids else "No finished run is chosen"
        raise InputError(f"{why}, so there is nothing to add.")
    added = add_new_tasks(workspace, alias, list(tasks.values()))
    return Collected(len(run_ids), added, len(tasks) - added, len(run_ids) - usable)


def _task(run: Run, faults: Faults, workspace: Workspace) -> Run:
    """Without the run's metadata: its prompt version would be said of every later attempt."""
    task = Run(tags=run.tags, output=run.output, **task_fields(run))  # type: ignore[arg-type]
    task.sources = citable_sources(run, workspace.settings) or run.sources
    asked = digest([task.input, task.sources, task.context, task.expected])
    task.task_id = run.task_id if run.batch_id else f"t-{asked[:10]}"
    own = [score for score in faults.scores if score.target == "run"]
    claims = claim_verdicts(run)
    origin = {
        "run_id": run.run_id,
        "collection": next((score.collection for score in own if score.collection), None),
        "claims": [sum(map(is_supported, claims)), len(claims)],
        "limits": [
            *(f"--min={s.metric}={s.threshold:g}" for s in own if s.collection and s.threshold),
            *_figure_limits(faults, task),
        ],
    }
    task.metadata = {_ORIGIN: origin}
    return task


def _figure_limits(faults: Faults, task: Run) -> Iterator[str]:
    if "ERROR" in faults.kinds:
        yield "--max=error_rate=0"
    if task.expected is not None:
        yield "--min=pass_at_1=0.9"


def _claim_limit(origins: list[dict[str, Any]]) -> Iterator[str]:
    """90%, or else halfway from what these runs reached to all: long answers fail by little."""
    supported = checked = 0
    for origin in origins:
        match origin.get("claims"):
            case [int(good), int(every)]:
                supported, checked = supported + good, checked + every
    if 0 <= supported < checked:
        yield f"--min=claim_verified_rate={max(0.9, (1 + supported / checked) / 2):.3g}"


def next_commands(alias: str, tasks: Sequence[Run]) -> list[str]:
    """To run two versions on tasks that came from runs, and hold each to what those failed."""
    stated = ((task.metadata or {}).get(_ORIGIN) for task in tasks)
    origins = [each for each in stated if isinstance(each, dict) and "run_id" in each]
    if not origins:
        return []
    named = Counter(str(each["collection"]) for each in origins if each.get("collection"))
    collection = next((name for name, _ in named.most_common(1)), None)
    lists = (each.get("limits") for each in origins if each.get("collection") in (None, collection))
    counts = Counter(str(limit) for some in lists if isinstance(some, list) for limit in some)
    limits = [*_claim_limit(origins), *(limit for limit, _ in counts.most_common(_MOST_LIMITS))]
    scored = ["--collection", collection] if collection else []
    old, new = f"{alias}-old", f"{alias}-new"
    commands = [
        ["run", alias, "--agent", "my_agent:old", "--batch", old, *scored],
        ["run", alias, "--agent", "my_agent:new", "--batch", new, *scored],
        *([["gate", old, *limits]] if limits else []),
        ["gate", new, *(limits or ["--baseline", old])],
    ]
    return [shlex.join(["pentad", *words]) for words in commands]
