"""What went wrong with some runs, for lists and for grouping."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.runs.attributes import values_in
from pentad.store.runs.categories import judged
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import runs


class FailedScore(NamedTuple):
    metric: str
    reason: str | None
    threshold: float | None
    collection: str | None
    target: str


@dataclass(slots=True)
class Faults:
    kinds: list[str] = field(default_factory=list)  # its values in the category Failure
    scores: list[FailedScore] = field(default_factory=list)
    tools: list[str] = field(default_factory=list)  # that failed
    passed_metrics: list[str] = field(default_factory=list)


def faults_of(tx: Tx, project_id: int, run_ids: Sequence[str]) -> dict[str, Faults]:
    found = defaultdict[str, Faults](Faults)
    lists = {"kinds": "Failure", "tools": "Failed Tool", "passed_metrics": "Passed Metric"}
    for some in chunks(run_ids, 500):
        chosen = selected(Selection(project_id=project_id, run_ids=some), runs)
        ids = dict(tx.execute(sa.select(runs.c.pk, runs.c.run_id).where(chosen)).all())
        for name, category in lists.items():
            for pk, value in sorted(values_in(tx, list(ids), category)):
                getattr(found[ids[pk]], name).append(value)
        for score, its in judged(runs.c, passed=False):
            query = sa.select(runs.c.pk, *score.c[FailedScore._fields]).order_by(score.c.metric)
            for pk, *row in tx.execute(query.where(its, runs.c.pk.in_(list(ids)))):
                found[ids[pk]].scores.append(FailedScore(*row))
    return {run_id: found[run_id] for run_id in run_ids}


def newest_ids(tx: Tx, selection: Selection) -> list[str]:
    """Of the finished runs."""
    query = sa.select(runs.c.run_id).where(selected(selection, runs), runs.c.status != "running")
    return list(tx.scalars(query.order_by(runs.c.listed_at.desc(), runs.c.pk.desc())))
