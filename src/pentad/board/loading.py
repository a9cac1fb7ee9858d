"""A selection's runs with their scores, as columns, read from the rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pentad.board.metric_scores import MetricScores, by_metric
from pentad.figures.figure import GRADE_FACTS, GRADED_ANSWER
from pentad.figures.runs import Runs, numbered
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.facts import load_facts
from pentad.store.scoring.columns import scores_of_runs, scores_of_threads, split_by_way

Loaded = tuple[Runs, dict[str, MetricScores]]


def load(tx: Tx, selection: Selection, extra: Sequence[str] = ()) -> Loaded:
    """In production, with `thread_id` among the `extra`, a thread's traces are related."""
    return with_scores(tx, selection, load_facts(tx, selection, extra))


def with_scores(tx: Tx, selection: Selection, runs: Runs) -> Loaded:
    pks = runs.extra["run_pk"]
    if selection.production:
        runs = without_lone_crashes(runs)
    if selection.production and "thread_id" in runs.extra:
        ids = runs.extra["thread_id"]
        is_alone = np.equal(ids, np.array(None))
        runs = replace(runs, threads=np.where(is_alone, len(ids) + runs.tasks, numbered(ids)[0]))
    scores = [scores_of_runs(tx, pks), scores_of_threads(tx, selection, pks)]
    return runs, by_metric(split_by_way(np.concatenate(scores), pks), selection)


def without_lone_crashes(traces: Runs) -> Runs:
    """See `GRADE_FACTS`."""
    if traces.count(GRADED_ANSWER):
        return traces
    return replace(traces, facts={n: c for n, c in traces.facts.items() if n not in GRADE_FACTS})
