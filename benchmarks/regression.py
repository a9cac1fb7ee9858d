"""The finding `regression` on simulated traffic, run on arrays with no store. A board has 2,000
traces over two weeks, busier by day, in threads of two on average whose traces tend to pass or
fail together. It has a pass rate of 90%, five steady figures and metrics beside it, and 20 idle
attributes of two to five values that each thread keeps. The change comes after the first week, and
a cause counts as named only if the fall is found and the cause is first in `explained_by`. A cause
is either a new value, as a prompt version is, or one that was always there. The bare threshold
fires when a day's pass rate is under 85%. Each row is 300 boards, from seeds that played no part in
choosing the method.
"""

import os
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.harness import Measurement, main
from pentad.board.explain import explained, sampled
from pentad.board.series import Series
from pentad.board.worsening import find_worsenings
from pentad.store.runs.attributes import Trait

DAY = 86400
BOARDS = 300
FIRST_SEED = int(os.environ.get("FIRST_SEED", "100000"))  # to try a change of method, use lower
CAUSE = Trait("metadata.suspect", "yes")


class Traffic:
    def __init__(self, seed, n=2000):
        self.draw = draw = np.random.default_rng(seed)
        self.n, self.threads = n, np.sort(draw.integers(n * 5 // 8, size=n))
        hours = 1 + 0.7 * np.sin(np.arange(14 * 24) * 2 * np.pi / 24)
        starts = 3600 * (draw.choice(len(hours), n, p=hours / hours.sum()) + draw.random(n))
        self.times = (starts[self.threads] + draw.integers(600, size=n)).astype(np.intp)
        self.later = starts[self.threads] >= 7 * DAY

    def by_thread(self):
        return self.draw.random(self.n)[self.threads]

    def passes(self, chance):
        shares_fate = self.draw.random(self.n) < 0.5
        return np.where(shares_fate, self.by_thread(), self.draw.random(self.n)) < chance

    def worsenings(self, passed, **marked):
        draw, n = self.draw, self.n
        about = {"is_metric": False, "axis": "outcome", "pks": np.arange(n), "sizes": np.ones(n)}
        about |= {"times": self.times, "threads": self.threads}
        rate = Series(
            name="rate", unit="share", better="higher", method="rate", values=passed * 1.0, **about
        )
        lower = replace(rate, name="other", better="lower")
        tokens = draw.lognormal(6 + self.by_thread(), 1)
        others = [
            replace(lower, values=self.passes(0.01) * 1.0),
            replace(lower, values=tokens, method="mean", unit="tokens"),
            replace(lower, values=draw.lognormal(7, 0.8, n), method="p95", unit="ms"),
            replace(lower, values=draw.beta(8, 2, n), method="score", better="higher"),
            replace(lower, values=self.passes(0.7) * 1.0, better="higher").take(
                draw.random(n) < 0.1
            ),
        ]
        columns = {f"idle{k}": (self.by_thread() * (2 + k % 4)).astype(int) for k in range(20)}
        columns |= {name: np.where(has, "yes", "no") for name, has in marked.items()}

        def explain(before, after):
            before, after = sampled(before), sampled(after)
            rows, traits = np.concatenate([before.pks, after.pks]), []
            for name, column in columns.items():
                values, numbers = np.unique(column[rows], return_inverse=True)
                named = [Trait(f"metadata.{name}", str(value)) for value in values]
                traits.append([named[number] for number in numbers.tolist()])
            return explained(before, after, list(zip(*traits, strict=True)))

        return find_worsenings([rate, *others], explain)

    def explanations(self, passed, **marked):
        found = self.worsenings(passed, **marked)
        return next((worse.explained_by for worse in found if worse.after.name == "rate"), ())


def planted(seed, fall, share, is_new, decoy=False):
    traffic = Traffic(seed)
    has = (traffic.by_thread() < share) & (traffic.later | (not is_new))
    marked = {"suspect": has}
    if decoy:
        marked["decoy"] = has ^ (traffic.by_thread() < 0.2)
    found = traffic.explanations(traffic.passes(0.9 - fall * (has & traffic.later)), **marked)
    return bool(found) and (found[0].attribute, found[0].value) == CAUSE and found[0].kind != "mix"


def mix(seed):
    traffic = Traffic(seed)
    has = traffic.by_thread() < np.where(traffic.later, 0.6, 0.2)
    found = traffic.explanations(traffic.passes(np.where(has, 0.65, 0.95)), suspect=has)
    return bool(found) and (found[0].attribute, found[0].kind) == (CAUSE.attribute, "mix")


def blamed_in_vain(seed):
    traffic = Traffic(seed)
    return bool(traffic.explanations(traffic.passes(0.9 - 0.15 * traffic.later)))


def steady(seed, n=2000, rhythm=0.0, drift=0.0):
    traffic = Traffic(seed, n)
    days = traffic.times // DAY
    chance = 0.9 + rhythm * np.sin(traffic.times * 2 * np.pi / DAY)
    passed = traffic.passes(chance + traffic.draw.normal(0, drift, 15)[days])
    daily = np.bincount(days, passed)[:14] / np.bincount(days)[:14]
    return bool(traffic.worsenings(passed)), bool((daily < 0.85).any())


def measure(scale: float) -> Iterator[Measurement]:
    seeds = range(FIRST_SEED, FIRST_SEED + round(BOARDS * scale))

    def share(trial, *arguments, **options):
        return 100 * np.mean([trial(seed, *arguments, **options) for seed in seeds], axis=0)

    for is_new, kind in ((True, "new"), (False, "old")):
        name = f"Named first: a 30-point fall in a quarter of the later traces, {kind} value"
        yield Measurement(name, share(planted, 0.3, 0.25, is_new), "%", at_least=90)
        name = f"Named first: a 15-point fall in half of them, beside a decoy, {kind} value"
        yield Measurement(name, share(planted, 0.15, 0.5, is_new, True), "%", at_least=80)
    name = "Named first: a 30-point fall in a quarter of all traces, new value"
    yield Measurement(name, share(planted, 0.3, 0.5, True), "%", at_least=90)
    name = "Named first: a 15-point fall in half of all traces, beside a decoy, new value"
    yield Measurement(name, share(planted, 0.15, 1.0, True, True), "%", at_least=80)
    name = "Called a change in the mix: a slice at 65% against 95% grows from 20% to 60%"
    yield Measurement(name, share(mix), "%", at_least=90)
    yield Measurement("An attribute blamed for a fall in all traces", share(blamed_in_vain), "%")
    for name, options in {
        "nothing changed": {},
        "20,000 traces, a daily rhythm of ±5 points": {"n": 20_000, "rhythm": 0.05},
        "20,000 traces, days that differ by 2 points (SD)": {"n": 20_000, "drift": 0.02},
    }.items():
        ours, bare = share(steady, **options)
        yield Measurement(
            f"`regression` raised: {name}", ours, "%", at_most=None if "drift" in options else 5
        )
        yield Measurement(f"The bare threshold fired: {name}", bare, "%")


if __name__ == "__main__":
    main(measure)
