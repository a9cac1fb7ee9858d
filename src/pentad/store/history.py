"""What online and offline evaluation ask about stored traces and their scores."""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.schema.runs import runs
from pentad.store.schema.scores import scores
from pentad.store.selection import selected
from pentad.store.statements import chunks, lock


class Standing(NamedTuple):
    """The little of a current score that says whether to make another."""

    score_id: int
    collection: str | None
    status: str
    fingerprint: str


_STANDING = sa.select(
    scores.c.item, scores.c.metric, *(scores.c[name] for name in Standing._fields)
).where(
    scores.c.project_id == sa.bindparam("project_id"),
    scores.c.item.in_(sa.bindparam("items", expanding=True)),
    sa.text("scores.is_current"),  # spelt as in the partial index, or SQLite passes it by
)


def standing_scores(
    tx: Tx, project_id: int, items: Iterable[str], *, to_change: bool = False
) -> dict[tuple[str, str], Standing]:
    """By `item_key` and metric. `to_change` takes the locks of `save_scores` first."""
    items = set(items)
    if to_change:
        lock(tx, *(f"score {project_id} {item}" for item in items))
    return {
        (item, metric): Standing(*rest)
        for some in chunks(items)
        for item, metric, *rest in tx.execute(_STANDING, {"project_id": project_id, "items": some})
    }


def stored_threads(tx: Tx, project_id: int, thread_ids: Iterable[str]) -> set[str]:
    """Those of `thread_ids` that have a trace."""
    query = sa.select(runs.c.thread_id).distinct().where(runs.c.project_id == project_id)
    return {
        thread_id
        for some in chunks(thread_ids)
        for thread_id in tx.scalars(query.where(runs.c.thread_id.in_(some)))
    }


def ids_in(tx: Tx, selection: Selection, *, threads: bool, most: int | None = None) -> list[str]:
    """The ids of the selected finished runs, or of their threads; newest first."""
    chosen = sa.and_(selected(selection, runs), runs.c.status != "running")
    query = sa.select(runs.c.run_id).where(chosen).order_by(runs.c.listed_at.desc())
    if threads:
        query = sa.select(runs.c.thread_id).where(chosen, runs.c.thread_id.is_not(None))
        query = query.group_by(runs.c.thread_id).order_by(sa.func.max(runs.c.listed_at).desc())
    return list(tx.scalars(query.limit(most)))
