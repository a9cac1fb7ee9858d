"""Seeded simulation of `pentad compare` on several designs, and of its advice.

Tasks differ in difficulty, which the designs share, and each design has its own strengths, so a
task's attempts are related. In "unequal" settings the designs have 1 to 8 attempts, and some always
answer a task alike. A false call is any design called better than any other, of ten that are equal.
For the advice, B is truly better by the size asked for. A first experiment that ends in "no
evidence" gets the tasks or attempts advised, and is compared again. Each row has 1,000 trials
(false calls) or 400 (the rest), so it is good to about 1 or 4 points. The method was chosen on
other seeds.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.harness import Measurement, main
from pentad.board.sample import Sample
from pentad.board.settling import settlement, spread_between
from pentad.stats.intervals import Z
from pentad.stats.paired import ALPHA, bounded_change
from pentad.stats.ranking import all_pairs, critical_at_length

SEED = 2027


@dataclass(frozen=True)
class World:
    rate: float = 0.6
    attempts: tuple[int, ...] = (1,)  # of each design, in turn
    steady: float = 4.0  # the higher, the more alike the designs are on a task
    unequal: bool = False

    def chances(self, draw, designs, tasks, lead=0.0):
        """Of each design on each task. The last design is better by `lead`."""
        shared = draw.beta(2 * self.rate, 2 * (1 - self.rate), tasks).clip(1e-6, 1 - 1e-6)
        own = draw.beta(self.steady * shared, self.steady * (1 - shared), (designs, tasks))
        if self.unequal:
            own[::3] = draw.random(own[::3].shape) < own[::3]
            own[1::3] = self.rate
        own[-1] += (1 - own[-1]) * lead / (1 - self.rate)
        return own

    def tried(self, draw, chances, attempts=None):
        counts = attempts or np.resize(self.attempts, len(chances))
        return [
            draw.random((len(row), count)) < row[:, None]
            for row, count in zip(chances, counts, strict=True)
        ]


def means(results):
    return np.array([each.mean(axis=1) for each in results])


def false_calls(world, tasks, trials, draw):
    called = 0
    for _ in range(trials):
        pairs = all_pairs(means(world.tried(draw, world.chances(draw, 10, tasks))))
        called += any(pairs.beating(design) for design in range(10))
    return called / trials


def dropped(tasks, trials, draw):
    """How often a design at 60% is told from nine at 85%."""
    world, told = World(0.85), 0
    for _ in range(trials):
        chances = world.chances(draw, 10, tasks)
        chances[0] *= 0.6 / 0.85
        told += bool(all_pairs(means(world.tried(draw, chances))).beating(0))
    return told / trials


def sample(results):
    tasks, attempts = results.shape
    return Sample.of("rate", results.ravel().astype(float), np.repeat(np.arange(tasks), attempts))


def verdict(results):
    """Whether the last design is told from the first, whether it leads, and the interval."""
    if len(results) > 2:
        pairs, last = all_pairs(means(results)), len(results) - 1
        low, high = pairs.interval(last, 0)
        return low > 0 or high < 0, low > 0, (low, high)
    change = bounded_change(*sample(results[0]).by_task(), *sample(results[1]).by_task())
    told = change.p_value <= ALPHA
    return told, told and change.difference > 0, change.interval


def found_as_advised(world, tasks, size, trials, draw, designs=2, by="tasks"):
    found, critical = [], Z if designs == 2 else critical_at_length(designs)
    for _ in range(20 * trials):
        chances = world.chances(draw, designs, tasks, size)
        first = world.tried(draw, chances)
        told, _, interval = verdict(first)
        if told:
            continue
        samples = sample(first[0]), sample(first[-1])
        spread = spread_between(*samples)
        advice = settlement(size, "share", interval, spread, samples=samples, critical=critical)
        if by == "tasks":
            more = world.tried(draw, world.chances(draw, designs, advice.more_tasks, size))
        elif advice.attempts:
            more = world.tried(draw, chances, [advice.attempts - each.shape[1] for each in first])
        else:
            continue
        both = zip(first, more, strict=True)
        found.append(verdict([np.concatenate(two, axis=int(by != "tasks")) for two in both])[1])
        if len(found) == trials:
            break
    return float(np.mean(found))


UNEQUAL = {"attempts": (1, 8, 3, 5), "unequal": True}
EQUAL_DESIGNS = [
    ("", World(), (8, 20, 50, 200, 1000)),
    (", 5 attempts", World(attempts=(5,)), (10, 50, 200)),
    (", pass rate 90%", World(0.9), (30, 200)),
    (", unequal", World(**UNEQUAL), (10, 30, 200)),
    (", unequal, pass rate 90%", World(0.9, **UNEQUAL), (20, 50, 200)),
]
ADVISED = [
    ("", World(), 0.05, (8, 20, 50, 200, 600), {}),
    ("", World(), 0.15, (20, 50), {}),
    (", pass rate 90%", World(0.9), 0.05, (20, 100), {}),
    (", 5 attempts", World(attempts=(5,)), 0.05, (10, 50), {}),
    (", unequal", World(**UNEQUAL), 0.05, (30,), {}),
    (", 5 designs", World(), 0.10, (50,), {"designs": 5}),
    (", 3 attempts", World(attempts=(3,), steady=50), 0.05, (100,), {"by": "attempts"}),
    (", 3 attempts", World(attempts=(3,)), 0.10, (80,), {"by": "attempts"}),
]


def measure(scale: float) -> Iterator[Measurement]:
    draw = np.random.default_rng(SEED)
    for about, world, counts in EQUAL_DESIGNS:
        for tasks in counts:
            share = false_calls(world, tasks, round(1000 * scale), draw)
            yield Measurement(f"False calls: {tasks:,} tasks{about}", 100 * share, "%", at_most=5)
    for tasks in (30, 100):
        share = dropped(tasks, round(400 * scale), draw)
        yield Measurement(f"60% told from nine at 85%: {tasks} tasks", 100 * share, "%")
    for about, world, size, counts, options in ADVISED:
        for tasks in counts:
            share = found_as_advised(world, tasks, size, round(400 * scale), draw, **options)
            by = options.get("by", "tasks")
            name = f"{size * 100:g} points found with the {by} advised after {tasks} tasks{about}"
            yield Measurement(name, 100 * share, "%", at_least=75, at_most=90)


if __name__ == "__main__":
    main(measure)
