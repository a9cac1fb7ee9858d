"""What sets two sets of runs apart that accounts for the later being worse."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from pentad.board.series import Series, iso_time
from pentad.board.wording import shown
from pentad.figures.figure import Unit, all_figures
from pentad.figures.runs import Mask
from pentad.model.filter import Condition
from pentad.stats.attribution import accounts
from pentad.stats.sampling import drawn
from pentad.stats.unpaired import FEWEST_THREADS
from pentad.store.engine.database import Tx
from pentad.store.runs.attributes import Trait, judges_of, traits_of

MOST_RUNS = 3000  # on each side; of more, a seeded sample is read
_MOST_TRAITS = 400
_MOST_ALIKE = 3
_NEW_JUDGE = 0.2  # by how much a judge's share of the scores has grown

# The sentence for each kind. A new slice has no earlier value.
SENTENCES = {
    "new": "{name} is new, on {share_after} of the runs: {after} there, and {rest} in the rest.",
    "slice": "{name} got worse: from {before} to {after}, and the rest stand at {rest}.",
    "mix": "The mix changed: {name} went from {share_before} to {share_after} of the runs. "
    "It stands at {after}, and the rest at {rest}.",
    "switch": "{name} took over at that time. Too few other runs are left to compare it with.",
    "judge": "The judge changed to {value}, which alone can move the scores.",
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Explanation:
    attribute: str
    value: str
    kind: Literal["slice", "mix", "switch", "judge"]
    where: str | None = None  # the filter that selects its runs
    part: float | None = None  # of the change, that it accounts for
    p_value: float | None = None  # allowing for all that was tried
    before: float | None = None  # the figure in its runs; None where it had too few
    after: float | None = None
    rest: float | None = None  # the figure in the other runs, afterwards
    share_before: float  # of the runs
    share_after: float
    first_seen: str | None = None  # in ISO 8601, if it was not there from the start
    same_runs_as: str | None = None  # an entry above, which the data cannot tell from this one

    @property
    def template(self) -> str:
        return SENTENCES["new" if self.kind == "slice" and self.before is None else self.kind]

    def words(self, unit: Unit) -> dict[str, str]:
        said = {name: shown(getattr(self, name), unit) for name in ("before", "after", "rest")}
        said |= {n: shown(getattr(self, n), "share") for n in ("share_before", "share_after")}
        return said | {"name": f"{self.attribute} = {self.value}", "value": self.value}

    def sentence(self, unit: Unit) -> str:
        return self.template.format(**self.words(unit))


@dataclass
class Explainer:
    """For one transaction. It reads each run's attributes once, however many series ask."""

    tx: Tx
    _traits: dict[int, list[Trait]] = field(default_factory=dict)

    def explain(self, before: Series, after: Series) -> list[Explanation]:
        """Best first, and empty where nothing does. Both come from one call of `all_series`, or
        have no thread in common.
        """
        before, after = sampled(before), sampled(after)
        pks = np.concatenate([before.pks, after.pks]).tolist()
        self._traits |= traits_of(self.tx, sorted(set(pks) - self._traits.keys()))
        found = explained(before, after, [self._traits[pk] for pk in pks])
        return [*self._new_judge(before, after), *found]

    def _new_judge(self, before: Series, after: Series) -> list[Explanation]:
        if not (after.is_metric or all_figures()[after.name].by_verifier):
            return []
        metric = after.name if after.is_metric else None
        was, now = (judges_of(self.tx, each.pks.tolist(), metric) for each in (before, after))
        shares = {j: (was[j] / was.total(), n / now.total()) for j, n in now.items() if was}
        return [
            Explanation(attribute="judge", value=j, kind="judge", share_before=old, share_after=new)
            for j, (old, new) in shares.items()
            if new - old >= _NEW_JUDGE
        ]


def sampled(series: Series) -> Series:
    """By a hash of the run's key, so that series of the same runs draw the same ones."""
    return series.take(drawn(series.pks, MOST_RUNS))


def explained(
    before: Series, after: Series, traits: Sequence[Sequence[Trait]]
) -> list[Explanation]:
    """`traits` are those of each entry of `before`, and then of `after`."""
    if min(before.n_threads, after.n_threads) < FEWEST_THREADS:
        return []
    holders = defaultdict(list)
    for at, its in enumerate(traits):
        for trait in its:
            holders[trait].append(at)
    counts = Counter({t: len(at) for t, at in holders.items() if len(at) < len(traits)})
    names = [t for t, n in counts.most_common(_MOST_TRAITS) if n >= FEWEST_THREADS]
    names.sort(key=lambda trait: (trait.rank, trait))
    has = np.zeros((len(names), len(traits)), bool)
    for row, trait in zip(has, names, strict=True):
        row[holders[trait]] = True
    later, bar = np.arange(len(traits)) >= len(before), before.value
    harm = np.concatenate([before.harm(bar), after.harm(bar)])
    sizes = np.concatenate([before.sizes, after.sizes])
    _, threads = np.unique(np.concatenate([before.threads, after.threads]), return_inverse=True)

    def value(series: Series, chosen: Mask) -> float | None:
        some = series.take(chosen)
        return some.value if some.n_threads >= FEWEST_THREADS else None

    times = np.concatenate([before.times, after.times])

    def first_seen(chosen: Mask) -> str | None:
        first = int(times[chosen].min())
        missed = np.count_nonzero(times < first) * chosen[times >= first].mean()
        return iso_time(first) if missed >= FEWEST_THREADS else None

    found: list[Explanation] = []
    for account in accounts(has, later, harm, sizes, threads):
        entries = [
            Explanation(
                attribute=names[at].attribute,
                value=names[at].value,
                kind=account.kind,
                where=_where(names[at]),
                part=account.part,
                first_seen=first_seen(has[at]),
                p_value=None if account.kind == "switch" else account.p_value,
                before=value(before, has[at][~later]),
                after=value(after, has[at][later]),
                rest=value(after, ~has[at][later]),
                share_before=float(has[at][~later].mean()),
                share_after=float(has[at][later].mean()),
            )
            for at in (account.trait, *account.alike[:_MOST_ALIKE])
        ]
        found += [entries[0], *(replace(e, same_runs_as=entries[0].where) for e in entries[1:])]
    return found


def _where(trait: Trait) -> str:
    return str(Condition(category=trait.attribute, condition="Is", value=trait.value))
