"""A `Selection` as a condition."""

import sqlalchemy as sa

from pentad.model.selection import Selection


def selected(selection: Selection, table: sa.Table) -> sa.ColumnElement[bool]:
    """For `runs` or `run_facts`, which both have these columns."""
    column = table.c
    equal = {
        "project_id": selection.project_id,
        "batch_id": selection.batch,
        "task_id": selection.task_id,
        "environment": selection.environment,
        "thread_id": selection.thread_id,
        "user_id": selection.user_id,
    }
    conditions = [column[name] == value for name, value in equal.items() if value is not None]
    if selection.production:
        conditions.append(column.batch_id.is_(None))
    if selection.run_ids is not None:
        conditions.append(column.run_id.in_(selection.run_ids))
    if selection.since is not None:
        conditions.append(column.listed_at >= selection.since)
    if selection.until is not None:
        conditions.append(column.listed_at < selection.until)
    return sa.and_(*conditions)
