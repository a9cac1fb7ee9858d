"""One metric's scores that were made in different ways are different measurements."""

from collections import defaultdict
from typing import Any

import orjson
import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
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


def measurement_name(tx: Tx, selection: Selection) -> sa.ColumnElement[Any]:
    """A score's metric, followed by what sets it apart if the selection has it in several ways."""
    cases = []
    for made_with, name in variants(tx, selection).items():
        same = sa.and_(*(c == value for c, value in zip(_MADE_WITH, made_with, strict=True)))
        cases.append((same, sa.literal(name, sa.Text)))
    return sa.case(*cases[:_MOST_TOLD_APART], else_=_score.metric) if cases else _score.metric


def variants(tx: Tx, selection: Selection) -> dict[tuple[str, ...], str]:
    """The name of each way that has to be told apart. A way starts with its metric."""
    found: dict[tuple[str, ...], str] = {}
    for metric, ways in _ways(tx, selection).items():
        scored = [way for way, has_value in ways.items() if has_value]
        if any(said for _, said in _differences(scored, selection)):  # a skip is in no mean
            told = _differences(list(ways), selection)
            found |= {way: f"{metric} ({said})" for way, said in told if said}
    return found


def measured_otherwise(tx: Tx, a: Selection, b: Selection) -> dict[str, tuple[str, str]]:
    """The metrics that each selection has in one way, and not in the same. With what differs."""
    in_a, in_b, found = _ways(tx, a), _ways(tx, b), {}
    for metric in sorted(in_a.keys() & in_b.keys()):
        if len(in_a[metric]) == len(in_b[metric]) == 1:
            (_, one), (_, other) = _differences([*in_a[metric], *in_b[metric]], Selection())
            if one != other:
                found[metric] = one, other
    return found


def respell_metric(tx: Tx, project_id: int, old: tuple[str, str], new: tuple[str, str]) -> None:
    """From one name and version to another that measures the same, as from Tone to TONE."""
    mine = sa.and_(_score.project_id == project_id, _score.metric == old[0])
    newer = scores.alias()
    twice = sa.select(newer.c.item).where(
        newer.c.project_id == project_id, newer.c.metric == new[0], newer.c.is_current
    )
    tx.execute(scores.update().where(mine, _score.item.in_(twice)).values(is_current=False))
    same = mine, _score.metric_version == old[1]
    tx.execute(scores.update().where(*same).values(metric_version=new[1]))
    tx.execute(scores.update().where(mine).values(metric=new[0]))


def _ways(tx: Tx, selection: Selection) -> dict[str, dict[tuple[str, ...], bool]]:
    """By metric, each with whether it gave a value. Nothing is known of how a client's own scores
    were made, and they have no version.
    """
    fact = run_facts.c
    found: defaultdict[str, dict[tuple[str, ...], bool]] = defaultdict(dict)
    pks, threads = (
        sa.select(key).where(selected(selection, run_facts))
        for key in (fact.run_pk, fact.thread_id)
    )
    of_threads = _score.project_id == selection.project_id, _score.run_pk.is_(None)
    made = sa.select(*_MADE_WITH, _score.value.is_not(None)).where(
        _score.is_current, _score.metric_version.is_not(None)
    )
    queries = [made.where(_score.run_pk.in_(pks))]
    if tx.scalar(sa.select(sa.exists().where(*of_threads))):  # listing the threads takes long
        queries.append(made.where(*of_threads, _score.thread_id.in_(threads)))
    rows = {tuple(row) for query in queries for row in tx.execute(query.distinct())}
    for *way, has_value in sorted(rows):
        found[way[0]][tuple(way)] = has_value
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
