"""One metric's scores that were made in different ways are different measurements."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from pentad.model.score import Axis
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql, either
from pentad.store.runs.changes import note_changed
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import run_facts
from pentad.store.schema.scores import scores
from pentad.text.masking import digest

_MOST_TOLD_APART = 100

_score = scores.c
_MADE_WITH: list[sa.ColumnElement[Any]] = [
    *(_score.metric, _score.metric_version, sa.func.coalesce(_score.judge, "")),
    sa.func.coalesce(sa.cast(_score.settings, sa.Text), "{}"),
]


def _joined(*texts: Sql) -> Sql:
    return either(
        sqlite=sa.func.json_array(*texts),
        postgresql=sa.cast(sa.func.json_build_array(*texts), sa.Text),
    )


# A score's axis and how it was made, as one text, which `named_ways` reads. Nothing is known of how
# a client's own scores were made, and they have no version.
WAY = sa.case(
    (_score.metric_version.is_(None), _joined(_score.axis, _score.metric)),
    else_=_joined(_score.axis, *_MADE_WITH),
)


class Measurement(NamedTuple):
    name: str  # its metric, followed by what sets it apart if the selection has it in several ways
    metric: str
    axis: Axis


def named_ways(has_value: Mapping[str, bool], selection: Selection) -> dict[str, Measurement]:
    """For each `WAY` of a selection, from whether any score that was made so has a value."""
    names: dict[tuple[str, ...], str] = {}
    for metric, ways in _by_metric(has_value).items():
        scored = [way for way, is_scored in ways.items() if is_scored]
        if any(said for _, said in _differences(scored, selection)):  # a skip is in no mean
            told = _differences(list(ways), selection)
            names |= {way: f"{metric} ({said})" for way, said in told if said}
    names = dict(islice(names.items(), _MOST_TOLD_APART))
    return {
        way: Measurement(names.get((metric, *rest), metric), metric, axis)
        for way, (axis, metric, *rest) in ((way, orjson.loads(way)) for way in has_value)
    }


def measured_otherwise(a: Iterable[str], b: Iterable[str]) -> dict[str, tuple[str, str]]:
    """From two selections' ways: the metrics that each has in one way, and not in the same. With
    what differs.
    """
    (in_a, in_b), found = (_by_metric(dict.fromkeys(ways, True)) for ways in (a, b)), {}
    for metric in sorted(in_a.keys() & in_b.keys()):
        if len(in_a[metric]) == len(in_b[metric]) == 1:
            (_, one), (_, other) = _differences([*in_a[metric], *in_b[metric]], Selection())
            if one != other:
                found[metric] = one, other
    return found


def respell_metric(tx: Tx, project_id: int, old: tuple[str, str], new: tuple[str, str]) -> None:
    """From one name and version to another that measures the same, as from Tone to TONE."""
    mine = sa.and_(_score.project_id == project_id, _score.metric == old[0])
    note_changed(tx, sa.select(_score.run_pk).where(mine))
    newer = scores.alias()
    twice = sa.select(newer.c.item).where(
        newer.c.project_id == project_id, newer.c.metric == new[0], newer.c.is_current
    )
    tx.execute(scores.update().where(mine, _score.item.in_(twice)).values(is_current=False))
    same = mine, _score.metric_version == old[1]
    tx.execute(scores.update().where(*same).values(metric_version=new[1]))
    tx.execute(scores.update().where(mine).values(metric=new[0]))


def ways_in(tx: Tx, selection: Selection) -> set[str]:
    fact = run_facts.c
    pks, threads = (
        sa.select(key).where(selected(selection, run_facts))
        for key in (fact.run_pk, fact.thread_id)
    )
    of_threads = _score.project_id == selection.project_id, _score.run_pk.is_(None)
    made = sa.select(WAY).where(_score.is_current, _score.metric_version.is_not(None))
    queries = [made.where(_score.run_pk.in_(pks))]
    if tx.scalar(sa.select(sa.exists().where(*of_threads))):  # listing the threads takes long
        queries.append(made.where(*of_threads, _score.thread_id.in_(threads)))
    return {way for query in queries for way in tx.scalars(query.distinct())}


def _by_metric(has_value: Mapping[str, bool]) -> dict[str, dict[tuple[str, ...], bool]]:
    """The ways of which something is known, each as its `_MADE_WITH`."""
    found: defaultdict[str, dict[tuple[str, ...], bool]] = defaultdict(dict)
    for made_with, is_scored in sorted((orjson.loads(w)[1:], has) for w, has in has_value.items()):
        if made_with[1:]:
            found[made_with[0]][tuple(made_with)] = is_scored
    return found


def _differences(
    ways: list[tuple[str, ...]], selection: Selection
) -> list[tuple[tuple[str, ...], str]]:
    traits = [_traits(way, with_settings=selection.batch is None) for way in ways]
    varying = [at for at, its in enumerate(zip(*traits, strict=True)) if len(set(its)) > 1]
    return [(w, ", ".join(t[at] for at in varying)) for w, t in zip(ways, traits, strict=True)]


def _traits(way: tuple[str, ...], *, with_settings: bool) -> list[str]:
    """Within a batch, tests give each case a threshold and arguments of its own."""
    _, version, judge, written = way
    traits, setting = [f"version {version}", judge or "no judge"], orjson.loads(written)
    if with_settings:
        bar = "strict" if setting.get("strictMode") else f"threshold {setting.get('threshold')}"
        arguments = setting.get("arguments")
        traits += [bar, f"arguments {digest(arguments)[:6]}" if arguments else "no arguments"]
    return traits
