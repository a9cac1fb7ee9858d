"""The values that runs have in a filter's category, to group by them or to explain a change."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import orjson
import sqlalchemy as sa

from pentad.model.filter import LONGEST_KEY
from pentad.model.run import EXTRAS
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.runs.categories import CATEGORIES, of_spans
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import run_facts, runs
from pentad.store.schema.scores import scores

_AT_ONCE = 3000
_LONGEST_VALUE = 200
_DEEPEST = 3
_MOST_OF_METADATA = 200  # values in one run
# As a filter names each, the likeliest cause first.
_EXPLAINING = {
    "prompt_version": "Prompt Version",
    "model": "Model",
    "model_name": "Model Name",
    "environment": "Environment",
    "tags": "Tags",
    "tools_called": "Tools Called",
    "trace_name": "Trace Name",
}
_SAID_TWICE = {"prompt_version": "metadata.prompt_version", "model_name": "model"}
_DEPLOYED = ("prompt", "model", "release", "version")


class Trait(NamedTuple):
    attribute: str  # as a filter names it
    value: str

    @property
    def rank(self) -> int:
        """Of two traits of the same runs, what someone deployed is the likelier cause."""
        name = self.attribute.lower()
        return next((at for at, word in enumerate(_DEPLOYED) if word in name), len(_DEPLOYED))


def values_in(tx: Tx, pks: Sequence[int], category: str, key: str = "") -> set[tuple[int, str]]:
    """Each run's key with each of its values."""
    read = CATEGORIES[category]
    found: set[tuple[int, str]] = set()
    for each in (
        read.of_trace(runs.c, key) if read.of_trace else of_spans(read.of_span, runs.c, key)
    ):
        query = sa.select(runs.c.pk, sa.type_coerce(each.text, sa.Text))
        query = query.select_from(runs, *each.rows).where(each.given)
        query = query.where(runs.c.pk.in_(sa.bindparam("pks", expanding=True)))
        for some in chunks(pks, _AT_ONCE):
            found.update((pk, text) for pk, text in tx.execute(query, {"pks": some}) if text)
    return found


def metadata_of(tx: Tx, pks: Sequence[int]) -> dict[int, list[Trait]]:
    found: dict[int, list[Trait]] = {}
    for some in chunks(pks, _AT_ONCE):
        query = sa.select(runs.c.pk, runs.c.metadata).where(runs.c.pk.in_(some))
        for pk, metadata in tx.execute(query):
            found[pk] = list(_flattened("metadata", metadata, _DEEPEST))[:_MOST_OF_METADATA]
    return found


def metadata_keys(tx: Tx, selection: Selection) -> list[str]:
    """Those of the latest runs, as a filter names them."""
    latest = sa.select(runs.c.pk).where(selected(selection, runs)).order_by(runs.c.pk.desc())
    found = metadata_of(tx, list(tx.scalars(latest.limit(1000))))
    return sorted({trait.attribute for traits in found.values() for trait in traits})


def traits_of(tx: Tx, pks: Sequence[int]) -> dict[int, list[Trait]]:
    found = metadata_of(tx, pks)
    for attribute, category in _EXPLAINING.items():
        for pk, value in values_in(tx, pks, category):
            twin = _SAID_TWICE.get(attribute, ""), value
            if len(value) <= _LONGEST_VALUE and twin not in found[pk]:
                found[pk].append(Trait(attribute, value))
    return found


def _flattened(name: str, value: Any, depth: int) -> Iterator[Trait]:
    if isinstance(value, dict):
        for key, inner in value.items() if depth else ():
            if key != EXTRAS and len(name) + len(key) < LONGEST_KEY:
                yield from _flattened(f"{name}.{key}", inner, depth - 1)
        return
    for one in value[:_MOST_OF_METADATA] if isinstance(value, list) else [value]:
        if isinstance(one, int | float):
            yield Trait(name, str(one) if type(one) is int else orjson.dumps(one).decode())
        elif isinstance(one, str) and 0 < len(one) <= _LONGEST_VALUE:
            yield Trait(name, one)


def judges_of(tx: Tx, pks: Sequence[int], metric: str | None) -> Counter[str]:
    """What made these runs' scores of a metric, or for None their verdicts on claims."""
    if metric is None:
        verifiers = sa.select(run_facts.c.verifier).where(run_facts.c.run_pk.in_(pks))
        return Counter(name for name in tx.scalars(verifiers) if name)
    score, found = scores.c, Counter[str]()
    threads = sa.select(runs.c.project_id, runs.c.thread_id).where(runs.c.pk.in_(pks))
    of_threads = sa.tuple_(score.project_id, score.thread_id).in_(threads) & score.run_pk.is_(None)
    made = sa.select(score.judge, score.metric_version, score.strict_mode)
    made = made.where(score.metric == metric, score.is_current, score.value.is_not(None))
    rows = tx.execute(made.where(score.run_pk.in_(pks))).all() or tx.execute(made.where(of_threads))
    for judge, version, strict in rows:
        said = [judge or "no judge", version and f"version {version}", strict and "strict"]
        found[", ".join(filter(None, said))] += 1
    return found
