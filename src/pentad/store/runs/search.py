"""PostgreSQL's index of runs' texts: fill it, and narrow a search by it.

It holds the hashes of a run's grams. A gram is three letters, or two in scripts such as Hangul,
whose words are often no longer; pg_trgm finds neither those nor, in some locales, any Hangul. The
index only rules runs out. The filter itself still tests the rest, so no result depends on it.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from pentad.model.filter import Condition, Filter
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import Sql, spellings_of
from pentad.store.engine.locks import is_first_to_lock
from pentad.store.runs.categories import CATEGORIES, Values
from pentad.store.runs.selection import met, selected
from pentad.store.schema.runs import runs
from pentad.store.schema.search import GRAMS, search_index, unindexed

RUNS_AT_ONCE = 200
LONGEST_TEXT = 100_000  # in characters; a longer run is tested by every search
SAMPLE, _COMMON = 500, 0.01  # runs, and the share of them that a common text is in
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
    return sa.select(runs.c.pk, sa.func.left(text, LONGEST_TEXT + 1)).where(runs.c.pk.in_(keys))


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
    some = _any_of(sa.select(unindexed.c.ctid).limit(RUNS_AT_ONCE))
    taken = unindexed.delete().where(unindexed.c.ctid == some)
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


def narrowed(tx: Tx, selection: Selection) -> Sql:
    """Holds for every selected run, and for few others if the filters look for a rare text."""
    keys = _candidates(tx, selection)
    return sa.true() if keys is None else runs.c.pk == keys


def narrowed_threads(tx: Tx, selection: Selection, where: Filter) -> Sql:
    """Likewise for a run's thread. Of several conditions, each may be met by another trace."""
    trace = runs.alias()
    keys = None if where.conditions[1:] else _candidates(tx, replace(selection, filters=(where,)))
    if keys is None:
        return sa.true()
    return runs.c.thread_id.in_(sa.select(trace.c.thread_id).where(trace.c.pk == keys))


def _candidates(tx: Tx, selection: Selection) -> Sql | None:
    needed = _all(map(_needed_by, selection.filters)) if tx.dialect.name == "postgresql" else None
    if needed is None:
        return None
    tx.exec_driver_sql("SET LOCAL jit = off")  # compiling a search takes longer than running it
    if _is_soon_read(tx, selection):
        return None
    indexed = sa.select(search_index.c.run_pk)
    return _any_of(
        sa.union_all(
            sa.select(unindexed.c.run_pk),
            indexed.where(search_index.c.grams.is_(None)),
            indexed.where(needed),
        )
    )


def _any_of(rows: sa.SelectBase) -> Sql:
    """As an array, the rows are found first, and then each is looked up."""
    return sa.any_(sa.func.array(rows.scalar_subquery()))


def _is_soon_read(tx: Tx, selection: Selection) -> bool:
    """Whether there are few runs, or so many matches that the newest runs fill a page."""
    newest = sa.select(runs).where(selected(replace(selection, filters=()), runs))
    sample = newest.order_by(runs.c.listed_at.desc()).limit(SAMPLE).subquery()
    matches = sa.func.count().filter(*(met(each, sample.c, "run") for each in selection.filters))
    seen, found = tx.execute(sa.select(sa.func.count(), matches).select_from(sample)).one()
    return bool(seen < SAMPLE or found > SAMPLE * _COMMON)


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
