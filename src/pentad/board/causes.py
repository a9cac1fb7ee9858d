"""Why the runs failed, counted by cause and by who said so."""

from dataclasses import dataclass

import numpy as np

from pentad.figures.runs import Runs
from pentad.model.cause import CAUSE_SOURCES, CAUSES, OTHER

MOST_RUN_IDS = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class CauseCount:
    root_cause: str
    id: str | None  # MAST's
    n: int
    by_source: dict[str, int]  # person, reported, judge, rule
    run_ids: list[str]


def count_causes(runs: Runs) -> list[CauseCount]:
    """The most common comes first."""
    rows = np.flatnonzero(runs.known("cause_number"))
    numbers, ranks = (runs[fact][rows].astype(np.intp) for fact in ("cause_number", "cause_rank"))
    found = []
    for number in np.flatnonzero(np.bincount(numbers)).tolist():
        cause, mine = CAUSES[number - 1] if number else None, numbers == number
        counts = np.bincount(ranks[mine], minlength=len(CAUSE_SOURCES)).tolist()
        found.append(
            CauseCount(
                root_cause=cause.name if cause else OTHER,
                id=cause.id if cause else None,
                n=sum(counts),
                by_source=dict(zip(CAUSE_SOURCES[::-1], counts[::-1], strict=True)),
                run_ids=runs.ids(rows[mine][:MOST_RUN_IDS]),
            )
        )
    return sorted(found, key=lambda count: -count.n)
