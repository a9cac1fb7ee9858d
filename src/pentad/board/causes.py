"""Why the runs failed, counted by cause and by who said so."""

from dataclasses import dataclass

import numpy as np

from pentad.figures.runs import Runs
from pentad.model.cause import CAUSE_SOURCES, CAUSES, OTHER
from pentad.store.engine.database import Tx
from pentad.store.review.causes import own_causes_of
from pentad.store.rollups.block import Columns
from pentad.store.runs.bulk import values_by_pk

MOST_RUN_IDS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class CauseCount:
    root_cause: str
    id: str | None  # MAST's
    n: int
    by_source: dict[str, int]  # person, reported, judge, rule
    run_ids: list[str]


def blamed_in(runs: Runs) -> Columns:
    """The runs that have a cause."""
    rows = np.flatnonzero(runs.known("cause_number"))
    facts = {fact: runs[fact][rows].astype(np.int64) for fact in ("cause_number", "cause_rank")}
    return {"run_pk": runs.extra["run_pk"][rows], **facts}


def count_causes(tx: Tx, blamed: Columns) -> list[CauseCount]:
    """The most common comes first."""
    pks, numbers = blamed["run_pk"], blamed["cause_number"].copy()
    others = pks[numbers == 0].tolist()
    own = own_causes_of(tx, others)
    names = [OTHER, *(cause.name for cause in CAUSES), *sorted(set(own.values()))]
    numbers[numbers == 0] = [names.index(own.get(pk, OTHER)) for pk in others]
    ids, found = {cause.name: cause.id for cause in CAUSES}, []
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        mine = numbers == number
        counts = np.bincount(blamed["cause_rank"][mine], minlength=len(CAUSE_SOURCES)).tolist()
        found.append(
            CauseCount(
                root_cause=names[number],
                id=ids.get(names[number]),
                n=sum(counts),
                by_source=dict(zip(CAUSE_SOURCES[::-1], counts[::-1], strict=True)),
                run_ids=values_by_pk(tx, pks[mine][:MOST_RUN_IDS], "run_id").tolist(),
            )
        )
    return sorted(found, key=lambda count: (-count.n, count.id or "", count.root_cause))
