"""Why the runs failed, counted by cause and by who said so."""

from dataclasses import dataclass

import numpy as np

from pentad.figures.runs import Runs
from pentad.model.cause import CAUSE_SOURCES, CAUSES, OTHER
from pentad.store.engine.database import Tx
from pentad.store.review.causes import own_causes_of

MOST_RUN_IDS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class CauseCount:
    root_cause: str
    id: str | None  # MAST's
    n: int
    by_source: dict[str, int]  # person, reported, judge, rule
    run_ids: list[str]


def count_causes(tx: Tx, runs: Runs) -> list[CauseCount]:
    """The most common comes first."""
    rows = np.flatnonzero(runs.known("cause_number"))
    numbers, ranks = (runs[fact][rows].astype(np.intp) for fact in ("cause_number", "cause_rank"))
    names = np.array([OTHER, *(cause.name for cause in CAUSES)], dtype=object)[numbers]
    others = runs.extra["run_pk"][rows[numbers == 0]].tolist()
    own = own_causes_of(tx, others)
    names[numbers == 0] = [own.get(pk, OTHER) for pk in others]
    ids, found = {cause.name: cause.id for cause in CAUSES}, []
    for name in sorted(set(names), key=lambda name: (ids.get(name, ""), name)):
        mine = names == name
        counts = np.bincount(ranks[mine], minlength=len(CAUSE_SOURCES)).tolist()
        found.append(
            CauseCount(
                root_cause=name,
                id=ids.get(name),
                n=sum(counts),
                by_source=dict(zip(CAUSE_SOURCES[::-1], counts[::-1], strict=True)),
                run_ids=runs.ids(rows[mine][:MOST_RUN_IDS]),
            )
        )
    return sorted(found, key=lambda count: -count.n)
