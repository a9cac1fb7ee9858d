"""The indexes that let a page of a long list be read without reading the list."""

import sqlalchemy as sa

from pentad.store.schema.base import partial_index
from pentad.store.schema.runs import runs
from pentad.store.schema.scores import scores


def _index(name: str, table: sa.Table, columns: str, where: str) -> None:
    table.append_constraint(partial_index(name, *columns.split(), where=where))


# `pk` breaks ties. What follows it is there to be filtered on without a look at the row.
# Were this one narrower than the next, SQLite would use it for production too.
sa.Index("ix_runs_listed", runs.c.project_id, runs.c.listed_at, runs.c.pk, runs.c.batch_id)
_index("ix_runs_traces", runs, "project_id listed_at pk environment", "batch_id IS NULL")
_index("ix_runs_in_thread", runs, "project_id thread_id listed_at pk", "thread_id IS NOT NULL")
_index("ix_scores_newest", scores, "project_id created_at score_id", "is_current")
