"""Keep the fact `user_rating` in step with what end users said of traces and threads."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

import sqlalchemy as sa

from pentad.model.annotation import FROM_CLIENTS, RATINGS
from pentad.model.facts import FACT_NAMES
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.runs.changes import note_changed
from pentad.store.schema.annotations import annotations
from pentad.store.schema.runs import run_facts, runs
from pentad.store.schema.vectors import packed_facts

_said, _trace = annotations.c, runs.alias("trace")
_PKS: sa.BindParameter[list[int]] = sa.bindparam("pks", expanding=True)
# A thread's rating counts with the last trace that its user can have seen.
_LAST_SEEN = (
    sa.select(_trace.c.pk)
    .where(_trace.c.project_id == _said.project_id, _trace.c.thread_id == _said.thread_id)
    .where(_trace.c.recorded_at <= _said.created_at)
    .order_by(_trace.c.listed_at.desc(), _trace.c.pk.desc())
    .limit(1)
    .scalar_subquery()
)
_RATED_PK = sa.func.coalesce(_said.run_pk, _LAST_SEEN)
_RATINGS = sa.select(_RATED_PK, _said.field_type, _said.value).where(
    _said.source == FROM_CLIENTS,
    _said.field_type.in_(sorted(RATINGS)),
    *(column.is_(None) for column in _said["name", "claim_id", "span_id"]),
)
_OF_RUNS = _RATINGS.where(_said.run_pk.in_(_PKS))
_ITS_THREAD = (runs.c.project_id == _said.project_id) & (runs.c.thread_id == _said.thread_id)
_OF_THREADS = _RATINGS.where(_ITS_THREAD, runs.c.pk.in_(_PKS), runs.c.pk == _LAST_SEEN)


def rated_runs(tx: Tx, which: sa.ColumnElement[bool]) -> dict[int, str]:
    """By key, the ids of the runs whose rating these annotations may count in."""
    rated = sa.select(_RATED_PK).where(which, _said.source == FROM_CLIENTS)
    return dict(tx.execute(sa.select(runs.c.pk, runs.c.run_id).where(runs.c.pk.in_(rated))).all())


def update_ratings(tx: Tx, pks: Iterable[int], *, were_unrated: bool = False) -> None:
    """Of runs whose ratings have changed, or whose facts have just been derived anew."""
    for some in chunks(pks):
        given = defaultdict(list)
        for query in (_OF_RUNS, _OF_THREADS):
            for pk, field_type, value in tx.execute(query, {"pks": some}):
                scale = RATINGS[field_type]
                given[pk].append((value - scale[0]) / (scale[-1] - scale[0]))
        for pk in list(given) if were_unrated else some:
            its = run_facts.c.run_pk == pk
            if facts := tx.execute(sa.select(*run_facts.c[FACT_NAMES]).where(its)).first():
                rating = {"user_rating": fmean(given[pk]) if given[pk] else None}
                vector = packed_facts((facts._asdict() | rating).values())
                tx.execute(run_facts.update().where(its).values(vector=vector, **rating))
        note_changed(tx, given if were_unrated else some)
