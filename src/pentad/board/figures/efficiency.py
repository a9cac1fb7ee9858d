"""Did it end cleanly?"""

from functools import partial

import numpy as np

from pentad.board.figure import Figure
from pentad.board.runs import Runs
from pentad.stats.intervals import Floats

efficiency = partial(Figure, axis="efficiency", better="lower")


def _looped(runs: Runs) -> Floats:
    """A file may name only the endings that went wrong, so its other runs count as not looped."""
    return np.nan_to_num(runs["looped"]) if runs.known("looped").any() else runs["looped"]


FIGURES = [
    efficiency(
        name="loop_rate",
        label="Runs stopped by the message cap",
        meaning="Share of runs that were cut off by a cap on messages, turns or steps.",
        needs="events or `terminated_by`",
        values=_looped,
        headline=True,
    ),
    efficiency(
        name="p95_latency",
        label="95th-percentile latency",
        meaning="The time that 95% of runs stay within, linearly interpolated.",
        needs="`latency_ms` or timestamps",
        values="latency_ms",
        method="p95",
        unit="ms",
        headline=True,
    ),
    efficiency(
        name="p50_latency",
        label="Median latency",
        meaning="The time that half of the runs stay within.",
        needs="`latency_ms` or timestamps",
        values="latency_ms",
        method="median",
        unit="ms",
    ),
    efficiency(
        name="avg_turns",
        label="Turns per run",
        meaning="Mean number of times that an agent spoke.",
        needs="events or `total_turns`",
        values="total_turns",
        method="mean",
        unit="number",
    ),
    efficiency(
        name="error_rate",
        label="Crashes and timeouts",
        meaning="Share of runs that crashed or timed out.",
        needs="a finished run",
        values="errored",
    ),
]
