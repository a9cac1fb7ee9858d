"""Runs that share a thread, in visits.

A customer may come back to a thread for months. Each visit is scored by itself, so that a score
stays with the time that it measured.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from pentad.model.run import Run

LONGEST_PAUSE = timedelta(hours=1)
LONGEST_VISIT = timedelta(days=1)
MOST_EARLIER_RUNS = 50


@dataclass(frozen=True, slots=True)
class Visit:
    at: datetime | None  # its start, by which its scores know it; None for a thread's first
    runs: Sequence[Run]
    earlier: Sequence[Run]
    times: Sequence[datetime]  # of its runs
    arrived_at: datetime  # when the last of them was stored


def visit_starts(times: Sequence[datetime]) -> list[int]:
    """The places, among a thread's times in order, at which a visit begins."""
    starts: list[int] = []
    for place, time in enumerate(times):
        goes_on = bool(starts) and time - times[place - 1] <= LONGEST_PAUSE
        if not (goes_on and time - times[starts[-1]] < LONGEST_VISIT):
            starts.append(place)
    return starts
