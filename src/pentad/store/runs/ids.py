"""The ids of the runs and threads that a job is to work on."""

from collections.abc import Iterable

import sqlalchemy as sa

from pentad.model.score import Target
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks, rows_among
from pentad.store.runs.selection import selected, selected_among
from pentad.store.schema.runs import run_facts, runs


def stored_threads(tx: Tx, project_id: int, thread_ids: Iterable[str]) -> set[str]:
    """Those of `thread_ids` that have a trace."""
    query = sa.select(runs.c.thread_id).distinct().where(runs.c.project_id == project_id)
    return {row.thread_id for row in rows_among(tx, query, runs.c.thread_id, thread_ids)}


def ids_in(tx: Tx, selection: Selection, *, threads: bool, most: int | None = None) -> list[str]:
    """The ids of the selected finished runs, or of their threads; newest first."""
    chosen = sa.and_(selected(selection, runs), runs.c.status != "running")
    query = sa.select(runs.c.run_id).where(chosen).order_by(runs.c.listed_at.desc())
    if threads:
        query = sa.select(runs.c.thread_id).where(chosen, runs.c.thread_id.is_not(None))
        query = query.group_by(runs.c.thread_id).order_by(sa.func.max(runs.c.listed_at).desc())
    return list(tx.scalars(query.limit(most)))


def matching(
    tx: Tx, selection: Selection, target: Target, ids: Iterable[str]
) -> set[tuple[str, str | None]]:
    """Which of these runs or threads are selected: each one's id, with a span's or else None."""
    query = selected_among(selection, target)
    return {(id_, span) for some in chunks(ids) for id_, span in tx.execute(query, {"ids": some})}


def ungraded_run_ids(tx: Tx, selection: Selection, grader: str, *errors: str) -> list[str]:
    """Runs left to `grader`, whose `grade_error` starts with one of `errors`."""
    column = runs.c
    waiting = sa.or_(*(column.grade_error.startswith(error, autoescape=True) for error in errors))
    query = sa.select(column.run_id).where(
        selected(selection, runs), column.graded_by == grader, column.success.is_(None), waiting
    )
    return list(tx.scalars(query.order_by(column.pk)))


def awaiting_model(tx: Tx, selection: Selection, awaiting: str) -> list[str]:
    """Runs whose output the local model has yet to grade, or whose rejected drafts it may have."""
    run, fact = runs.c, run_facts.c
    reviewed = sa.select(fact.run_pk).where(
        selected(selection, run_facts),
        sa.or_(
            fact.critic_engaged & fact.useful_rejection.is_(None),
            fact.cheap_errored.is_not(None) & fact.cheap_success.is_(None),
        ),
    )
    drafts = sa.and_(run.pk.in_(reviewed), run.grader.is_(None), run.graded_by == "answer")
    query = sa.select(run.run_id).where(
        selected(selection, runs), sa.or_(run.grade_error == awaiting, drafts)
    )
    return list(tx.scalars(query.order_by(run.pk)))
