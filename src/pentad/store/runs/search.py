"""PostgreSQL's index of runs' texts: fill it, and narrow a search by it.

It holds the hashes of a run's grams. A gram is three letters, or two in scripts such as Hangul,
whose words are often no longer; pg_trgm finds neither those nor, in some locales, any Hangul. The
index only rules runs out. The filter itself still tests the rest, so no result depends on it.
"""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

from pentad.model.filter import Condition, Filter
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql, spellings_of
from pentad.store.engine.locks import is_first_to_lock
from pentad.store.runs.categories import CATEGORIES, Values
from pentad.store.schema.runs import runs
from pentad.store.schema.search import GRAMS, search_index, unindexed

RUNS_AT_ONCE = 500
LONGEST_TEXT = 100_000  # in characters; a longer run is tested by every search
# With more, matches are so common that reading the newest runs fills a page sooner.
MOST_CANDIDATES = 10_000
_MOST_GRAMS = 24  # of a text that is looked for
_INDEXED = ("Text", "Input", "Output")  # the first has the values of the others
_FIRST_WIDE = 0x1100  # Hangul's letters begin here, and Chinese and Japanese follow


def _joined(values: Values) -> Sql:
    if not values.rows:
        return values.text
    all_of = sa.select(sa.func.string_agg(values.text, sa.literal_column("' '")))
    all_of = all_of.select_from(*values.rows).where(values.given)
    return all_of.correlate_except(*values.rows).scalar_subquery()


def _texts_of(keys: list[int]) -> sa.Select[int, str]:
    read = CATEGORIES["Text"].of_trace
    assert read
    text = sa.func.concat_ws(sa.literal_column("' '"), *map(_joined, read(runs.c, "")))
    return sa.select(runs.c.pk, sa.func.left(text, LONGEST_TEXT + 1)).where(_among(keys))


def _among(keys: list[int], table: sa.FromClause = runs) -> Sql:
    return table.c.pk == sa.any_(sa.literal(keys, ARRAY(sa.BigInteger)))


def grams_of(text: str) -> list[int]:
    """Those of any part of a text are among the text's own, in whatever letter case."""
    import numpy as np

    folded = text.casefold().replace("\u0307", "")  # İ folds to i and this dot, and may match i
    letters = np.frombuffer(f"{folded}\0".encode("utf-32-le", "replace"), np.uint32)
    first, second, third = letters[:-2], letters[1:-1], letters[2:]
    is_pair = first >= _FIRST_WIDE
    mixed = (first * 0x01000193 ^ second) * 0x85EBCA6B ^ np.where(is_pair, 0, third)
    hashes = (mixed * 0x9E3779B1 >> 16).astype(np.int16)
    grams: list[int] = np.unique(hashes[is_pair | (third != 0)]).tolist()
    return grams


def index_some(tx: Tx) -> int:
    """Returns how many changes it took. One process at a time, or older text might win."""
    if not is_first_to_lock(tx, "search index"):
        return 0
    some = sa.func.array(sa.select(unindexed.c.ctid).limit(RUNS_AT_ONCE).scalar_subquery())
    taken = unindexed.delete().where(unindexed.c.ctid == sa.any_(some))
    if not (keys := list(tx.scalars(taken.returning(unindexed.c.run_pk)))):
        return 0
    tx.exec_driver_sql("SET LOCAL lock_timeout = 300; SET LOCAL jit = off")  # a deletion goes first
    texts = _texts_of(keys).with_for_update(read=True, key_share=True, of=runs)
    grams = {
        pk: None if len(text) > LONGEST_TEXT else f"{{{str(grams_of(text))[1:-1]}}}"
        for pk, text in tx.execute(texts)
    }
    tx.exec_driver_sql(
        f"INSERT INTO {search_index.name} AS old "
        "SELECT pk, grams::smallint[] FROM unnest(%s::bigint[], %b::text[]) AS new (pk, grams) "
        "ON CONFLICT (run_pk) DO UPDATE SET grams = excluded.grams "
        "WHERE old.grams IS DISTINCT FROM excluded.grams",
        (list(grams), list(grams.values())),
    )
    return len(keys)


def narrowed(tx: Tx, filters: Iterable[Filter]) -> Sql:
    """Holds for every run that meets the filters, and for few others if they look for a text."""
    keys = _candidates(tx, filters)
    return sa.true() if keys is None else _among(keys)


def narrowed_threads(tx: Tx, filter: Filter) -> Sql:
    """Likewise for a run's thread, of which each trace may meet another of the conditions."""
    trace = runs.alias()
    keys = None if filter.conditions[1:] else _candidates(tx, [filter])
    if keys is None:
        return sa.true()
    return runs.c.thread_id.in_(sa.select(trace.c.thread_id).where(_among(keys, trace)))


def _candidates(tx: Tx, filters: Iterable[Filter]) -> list[int] | None:
    needed = _all(map(_needed_by, filters)) if tx.dialect.name == "postgresql" else None
    if needed is None:
        return None
    indexed = sa.select(search_index.c.run_pk)
    found = sa.union_all(
        sa.select(unindexed.c.run_pk),
        indexed.where(search_index.c.grams.is_(None)),
        indexed.where(needed),
    ).cte()
    # Planned with the limit in view, it would read the table in hope of early matches.
    few = sa.select(found.prefix_with("MATERIALIZED")).limit(MOST_CANDIDATES + 1).subquery()
    keys = tx.scalar(sa.select(sa.func.array_agg(few.c.run_pk))) or []
    return keys if len(keys) <= MOST_CANDIDATES else None


def _needed_by(filter: Filter) -> Sql | None:
    """None, here and below, where the index rules nothing out."""
    join = {"AND": _all, "OR": _any}
    groups = (join[each.operator](map(_needed_for, each.filters)) for each in filter.groups)
    return join[filter.operator](groups)


def _needed_for(one: Condition) -> Sql | None:
    if one.category not in _INDEXED or one.condition != "Contains":
        return None
    wanted = (grams_of(each)[:_MOST_GRAMS] for text in one.texts for each in spellings_of(text))
    has: Any = search_index.c.grams.bool_op("@>")
    return _any(has(sa.literal(grams, GRAMS)) if grams else None for grams in wanted)


def _all(tests: Iterable[Sql | None]) -> Sql | None:
    known = [test for test in tests if test is not None]
    return sa.and_(*known) if known else None


def _any(tests: Iterable[Sql | None]) -> Sql | None:
    listed = list(tests)
    known = [test for test in listed if test is not None]
    return sa.or_(*known) if known and len(known) == len(listed) else None
