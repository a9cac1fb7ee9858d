"""Delete runs for good, with everything that quotes them."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import overwrite_what_is_freed
from pentad.store.engine.store import Store
from pentad.store.runs.changes import note_deletion
from pentad.store.runs.partitions import Partition
from pentad.store.runs.ratings import rated_runs, update_ratings
from pentad.store.runs.records import lock_runs
from pentad.store.runs.selection import between, selected
from pentad.store.schema import metadata
from pentad.store.schema.annotations import annotations
from pentad.store.schema.judging import judge_cache
from pentad.store.schema.runs import batches, runs
from pentad.store.schema.search import search_index
from pentad.store.schema.test_runs import test_runs
from pentad.text.masking import current_masker, storable
from pentad.text.masking.masker import Masker
from pentad.text.masking.personal import ID


class Doomed(NamedTuple):
    pk: int
    run_id: str
    thread_id: str | None
    batch_id: str | None
    recorded_at: datetime


def doomed_runs(
    tx: Tx, selection: Selection, before: datetime | None, most: int | None, **ids: str | None
) -> list[Doomed]:
    """Age goes by the run's start or its arrival, so that no wrong clock keeps a run for ever.

    `ids` are a `user_id` and a `thread_id`.
    """
    query = sa.select(*(runs.c[name] for name in Doomed._fields))
    query = query.where(
        selected(selection, runs),
        *(_is_or_was(runs.c[name], id_) for name, id_ in ids.items() if id_),
    )
    if before is not None:
        query = query.where((runs.c.listed_at < before) | (runs.c.recorded_at < before))
    return [Doomed(*row) for row in tx.execute(query.order_by(runs.c.listed_at).limit(most))]


def runs_left_in(tx: Tx, emptied: Partition, most: int) -> dict[int, list[Doomed]]:
    """Some of them, by project."""
    query = sa.select(runs.c.project_id, *runs.c[Doomed._fields]).where(emptied.its_runs)
    left = defaultdict(list)
    for project_id, *run in tx.execute(query.order_by(runs.c.pk).limit(most)):
        left[project_id].append(Doomed(*run))
    return left


def _is_or_was(column: sa.Column[str], name: str) -> sa.ColumnElement[bool]:
    """An id such as an email address is masked or not by the settings of its day."""
    key = current_masker().key
    maskers = [Masker(key, emails=e, phones=p) for e in (False, True) for p in (False, True)]
    forms = {storable(name), *(each.masked(name, ID) for each in maskers)}
    return column.in_([sa.literal(form, sa.Text) for form in forms])


def delete_runs(tx: Tx, selection: Selection, *conditions: sa.ColumnElement[bool]) -> int:
    """With their spans, facts and scores. Every row of `runs` that is deleted goes this way.

    Rollups are told of all the selected runs, also of those that the conditions spare.
    """
    note_deletion(tx, sa.select(runs.c.pk).where(selected(selection, runs)))
    return tx.execute(runs.delete().where(selected(selection, runs), *conditions)).rowcount


def erase_runs(tx: Tx, project_id: int, doomed: Sequence[Doomed]) -> int:
    """With what is tied to them, and what was said about their threads as a whole."""
    overwrite_what_is_freed(tx)
    run_ids = [run.run_id for run in doomed]
    thread_ids = {run.thread_id for run in doomed if run.thread_id and not run.batch_id}

    def of_threads(table: sa.Table) -> sa.ColumnElement[bool]:
        mine = table.c.project_id == project_id
        return mine & table.c.run_pk.is_(None) & table.c.thread_id.in_(thread_ids)

    rated = rated_runs(tx, of_threads(annotations)) if thread_ids else {}
    lock_runs(tx, project_id, [*run_ids, *rated.values()])
    if names := {run.batch_id for run in doomed if run.batch_id}:
        named = sa.select(batches.c.id).where(batches.c.name.in_(names))
        shrunk = sa.and_(test_runs.c.project_id == project_id, test_runs.c.id.in_(named))
        tx.execute(test_runs.update().where(shrunk).values(summary_is_current=False))
    # By id, since SQLite gives a deleted run's key to the next one.
    count = delete_runs(tx, Selection(project_id=project_id, run_ids=run_ids))
    for table in _about_threads() if thread_ids else ():
        tx.execute(table.delete().where(of_threads(table)))
    update_ratings(tx, rated)
    return count


def _about_threads() -> list[sa.Table]:
    """The tables whose rows belong to a run or else to a thread."""
    return [
        table
        for table in metadata.sorted_tables
        if "thread_id" in table.c and "run_pk" in table.c and table.c.run_pk.nullable
    ]


def erase_annotations_by(tx: Tx, project_id: int, user_id: str) -> int:
    """What this end user said of any run or thread."""
    overwrite_what_is_freed(tx)
    theirs = sa.and_(
        annotations.c.project_id == project_id, _is_or_was(annotations.c.user_id, user_id)
    )
    rated = rated_runs(tx, theirs)
    lock_runs(tx, project_id, rated.values())
    count = tx.execute(annotations.delete().where(theirs)).rowcount
    update_ratings(tx, rated)
    return count


def erase_replies(
    tx: Tx, project_id: int, since: datetime | None, before: datetime | None, most: int
) -> int:
    """Some of the judges' and the verifier's cached replies that were made in that time."""
    overwrite_what_is_freed(tx)
    column = judge_cache.c
    keys = sa.select(column.key).where(
        column.project_id == project_id, *between(column.created_at, since, before)
    )
    chosen = sa.and_(column.project_id == project_id, column.key.in_(keys.limit(most)))
    return tx.execute(judge_cache.delete().where(chosen)).rowcount


def vacuum(store: Store) -> None:
    """Rewrite the store without its free space. Writers wait until that is done."""
    tables = ", ".join(table.name for table in [*metadata.sorted_tables, search_index])
    with store.outside_transactions() as connection:
        connection.exec_driver_sql("VACUUM" if store.is_sqlite else f"VACUUM FULL {tables}")
