"""When a prompt, model or release came or went, among a production board's runs."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from pentad.figures.runs import Runs
from pentad.stats.intervals import Indices
from pentad.store.engine.database import Tx
from pentad.store.runs.attributes import values_in

MOST_DEPLOYMENTS = 12
_MOST_READ = 10_000  # runs, spread evenly over the traffic
_EARLY = 200  # runs with a value
_FEWEST_THREADS = 5
_CHANCE = 0.0001
_DEPLOYED = {
    "Prompt Version": "prompt_version",
    "Model": "model_name",
    "Model Name": "model_name",
    "Release": "release",
}


@dataclass(frozen=True, slots=True, order=True)
class Deployment:
    time: int  # in seconds since 1970
    attribute: str
    value: str
    began: bool  # or else it was last seen then


def deployments(tx: Tx, runs: Runs) -> list[Deployment]:
    """The latest, oldest first. A rare value is not new just because it was not drawn before."""
    order = np.argsort(runs.extra["listed_at"], kind="stable")
    order = order[:: 1 + len(order) // _MOST_READ]
    pks, times = (runs.extra[name][order].tolist() for name in ("run_pk", "listed_at"))
    place = {pk: at for at, pk in enumerate(pks)}
    seen = defaultdict[tuple[str, str], set[int]](set)
    for category, attribute in _DEPLOYED.items():
        for pk, value in values_in(tx, pks, category):
            seen[attribute, value].add(place[pk])
    threads, found = runs.related[order], []
    for (attribute, value), some in seen.items():
        places = np.array(sorted(some))
        if _arrives(threads, places):
            found.append(Deployment(times[places[0]], attribute, value, True))
        if _arrives(threads[::-1], len(pks) - 1 - places[::-1]):
            found.append(Deployment(times[places[-1]], attribute, value, False))
    return sorted(found)[-MOST_DEPLOYMENTS:]


def _arrives(threads: Indices, places: Indices) -> bool:
    """Whether a value that was always as common as it is at first would have been seen sooner.
    It counts threads, since a thread tends to keep to one version.
    """
    early = places[:_EARLY]
    if (having := len(np.unique(threads[early]))) < _FEWEST_THREADS:
        return False
    share = having / (len(np.unique(threads[early[0] : early[-1] + 1])) + 1)
    return math.pow(1 - share, len(np.unique(threads[: early[0]]))) < _CHANCE
