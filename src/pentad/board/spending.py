"""What a batch's runs took, where enough is known to choose by it."""

import numpy as np

from pentad.board.sample import Sample
from pentad.figures.runs import Runs
from pentad.stats.intervals import Floats


def costs(runs: Runs) -> Sample:
    return whole(run_costs(runs), runs)


def run_costs(runs: Runs) -> Floats:
    """A cheap agent that crashed tells no cost, and its run still paid for the stronger one."""
    rest = runs["gate_cost_usd"] + runs["strong_cost_usd"]
    is_untold = ~runs.known("cost_usd") & (runs["cheap_errored"] == 1)
    return np.where(is_untold, rest, runs["cost_usd"])


def whole(amounts: Floats, runs: Runs) -> Sample:
    """Empty unless every run that did not crash has one: those without may be the dear ones."""
    if (np.isnan(amounts) & (runs["errored"] != 1)).any():
        amounts = np.full(len(runs), np.nan)
    return Sample.of("mean", amounts, runs.tasks)
