"""Find the runs that a judge has yet to grade."""

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.schema.runs import runs
from pentad.store.selection import selected


def ungraded_run_ids(tx: Tx, selection: Selection, grader: str, *errors: str) -> list[str]:
    """Runs left to `grader`, whose `grade_error` starts with one of `errors`."""
    column = runs.c
    waiting = sa.or_(*(column.grade_error.startswith(error, autoescape=True) for error in errors))
    query = sa.select(column.run_id).where(
        selected(selection, runs), column.graded_by == grader, column.success.is_(None), waiting
    )
    return list(tx.scalars(query.order_by(column.pk)))
