"""An alert on a figure or a metric, held against the stored traffic."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from pentad.alerts.alert import Alert
from pentad.alerts.decide import Episode, Watch
from pentad.alerts.outcome import Outcome, Report, production_page
from pentad.alerts.words import Sentence, at, sentence
from pentad.board.explain import Explainer
from pentad.board.metric_scores import joined_variants
from pentad.board.regression import LASTING, UNEXPLAINED
from pentad.board.rollups.days import load_traces
from pentad.board.series import Series, all_series, iso_time
from pentad.board.unpaired import difference_between
from pentad.board.wording import shown, shown_change, shown_interval
from pentad.board.worsening import SETTLED
from pentad.model.names import name_key
from pentad.production.choice import as_checked
from pentad.stats.unpaired import FEWEST_THREADS
from pentad.workspace import Workspace

HISTORY = timedelta(days=15)
MOST_TRACES = 300_000


@dataclass
class Traffic:
    """As it stands at one moment. Alerts in a row with the same conditions share one reading."""

    workspace: Workspace
    now: datetime
    _read: dict[tuple[str, ...], list[Series]] = field(default_factory=dict)

    @property
    def seconds(self) -> int:
        return int(self.now.timestamp())

    def watch(self, alert: Alert) -> Watch | None:
        """None for a metric with no scores."""
        if (where := tuple(alert.where)) not in self._read:
            self._read = {where: self._series(where)}
        named = [s for s in self._read[where] if name_key(s.name) == name_key(str(alert.figure))]
        found = min(named, key=lambda series: series.name != alert.figure, default=None)
        return None if found is None else Watch.of(found, alert.below, alert.above, alert.seconds)

    def _series(self, where: Sequence[str]) -> list[Series]:
        chosen = as_checked(self.workspace.traces, where)
        chosen = replace(chosen, since=self.now - HISTORY, until=self.now)
        with self.workspace.store.read() as tx:
            runs, scores = load_traces(self.workspace.store, tx, chosen, MOST_TRACES)
        return all_series(runs, joined_variants(scores))


def check_figure(traffic: Traffic, alert: Alert, memory: dict[str, Any]) -> Outcome:
    """Only how things stand now is told: what came and went between two checks is not."""
    was, now = memory.get("episode") and Episode(**memory["episode"]), traffic.seconds
    past = [span for span in memory.get("past", []) if span[1] > now - HISTORY.total_seconds()]
    if (whole := traffic.watch(alert)) is None:
        return Outcome("firing" if was else "too few", [sentence("too few", n=0)], memory)
    watch, calm_from = whole.without(past), past[-1][1] if past else 0
    found = watch.replay(now, calm_from, was)
    over = [(each.since, each.cleared) for each in found if each.cleared is not None]
    going = found[-1] if found[len(over) :] else None
    status, said = _standing(whole, now)
    if going and was:
        return Outcome("firing", said, {"past": past + over, "episode": asdict(going)})
    if was:
        report = _recovery(whole, alert, found[0], found[-1], now)
        return Outcome(status, report.said, {"past": past + over}, report)
    calm_from = over[-1][1] if over else calm_from
    if going and (sides := watch.without(over).sides(going, calm_from)):
        report = _fall(traffic, alert, *sides, now)
        going = replace(going, since=min(going.since, int(sides[1].times[0])))
        return Outcome("firing", report.said, {"past": past, "episode": asdict(going)}, report)
    return Outcome(status, said, {"past": past})


def past_falls(traffic: Traffic, alert: Alert) -> list[tuple[Episode, Report]]:
    """What the alert would have said, had it been there."""
    watch, told, calm_from = traffic.watch(alert), [], 0
    for episode in watch.replay(traffic.seconds) if watch else ():
        assert watch
        if sides := watch.sides(episode, calm_from):
            told.append((episode, sides))
        calm_from = episode.cleared or 0
        watch = watch.without([(episode.since, calm_from)])
    return [
        (episode, _fall(traffic, alert, *sides, episode.cleared or traffic.seconds))
        for episode, sides in told
    ]


def _level(series: Series) -> dict[str, str]:
    found, unit = series.estimate(), series.unit
    interval = shown_interval(found.low, found.high, unit)
    return {"name": series.name, "value": shown(found.value, unit), "interval": interval}


def _standing(watch: Watch, now: int) -> tuple[str, list[Sentence]]:
    latest = watch.latest(now)
    # With no bound, the latest runs need earlier ones to be held against.
    needed = FEWEST_THREADS * (2 if watch.bound is None else 1)
    if latest.n_threads < FEWEST_THREADS or watch.series.n_threads < needed:
        return "too few", [sentence("too few", n=len(latest))]
    return "ok", [sentence("stands", **_level(latest))]


def _numbers(before: Series, after: Series) -> dict[str, Any]:
    change, level = difference_between(before, after), after.estimate()
    return {
        "is_metric": after.is_metric,
        "unit": after.unit,
        "since": iso_time(int(after.times[0])),
        "before": change.a,
        "after": change.b,
        "after_low": level.low,
        "after_high": level.high,
        "difference": change.difference,
        "low": change.low,
        "high": change.high,
        "n_before": len(before),
        "n_after": len(after),
    }


def _change(numbers: dict[str, Any], after: Series) -> list[Sentence]:
    if numbers["difference"] is None:
        return []
    unit = after.unit
    words = {side: shown(numbers[side], unit) for side in ("before", "after")}
    words["change"] = shown_change(numbers["difference"], unit)
    words["interval"] = shown_interval(numbers["low"], numbers["high"], unit, change=True)
    return [sentence(LASTING, name=after.name, since=at(int(after.times[0])), **words)]


def _fall(traffic: Traffic, alert: Alert, before: Series, after: Series, until: int) -> Report:
    numbers, unit, why = _numbers(before, after), after.unit, []
    said = _change(numbers, after)
    if said:
        with traffic.workspace.store.read() as tx:
            why = Explainer(tx).explain(before.take(np.arange(int(len(before) * SETTLED))), after)
        told = [sentence(e.template, **e.words(unit)) for e in why if not e.same_runs_as]
        said += told[:3] or [sentence(UNEXPLAINED)]
    else:
        said = [sentence("unexplained")]
    for side, bound in (("below", alert.below), ("above", alert.above)):
        if bound is not None:
            since = at(int(after.times[0]))
            said.insert(0, sentence(side, since=since, bound=shown(bound, unit), **_level(after)))
    page = production_page(alert, int((before if len(before) else after).times[0]), until)
    return Report(said, page, numbers | {"explained_by": list(map(asdict, why))})


def _recovery(watch: Watch, alert: Alert, first: Episode, last: Episode, now: int) -> Report:
    series, times, start = watch.series, watch.series.times, last.recovered or now
    bad, good = series.take((times >= first.since) & (times < start)), series.take(times >= start)
    numbers = _numbers(bad, good)
    said = [sentence("recovered", **_level(good)), *_change(numbers, good)]
    return Report(said, production_page(alert, 2 * first.since - now, now), numbers)
