"""Pages of a project's current scores, newest first."""

from dataclasses import fields
from typing import Any, NamedTuple

import sqlalchemy as sa

from pentad.model.score import Score
from pentad.store.engine.database import Tx
from pentad.store.engine.expressions import contains
from pentad.store.engine.paging import Page, Paging, filled_in, page_of
from pentad.store.runs.batches import IN_BATCH
from pentad.store.runs.selection import Period, between
from pentad.store.schema.runs import batches, runs
from pentad.store.schema.scores import scores
from pentad.store.schema.test_runs import test_runs
from pentad.store.scoring.scores import IS_CURRENT

_FIELDS = [field.name for field in fields(Score) if field.name not in ("verdicts", "raw")]


class ListedScore(NamedTuple):
    score: Score  # without its verdicts and raw reply
    test_run_id: str | None
    multi_turn: bool


def list_scores(
    tx: Tx,
    project_id: int,
    paging: Paging,
    period: Period,
    metric: str | None,
    multi_turn: bool | None,
) -> Page[ListedScore]:
    """`metric` is a part of its name. `multi_turn` means of a thread or a multi-turn test run."""
    column = scores.c
    ids = sa.select(column.score_id).where(
        column.project_id == project_id, IS_CURRENT, *between(column.created_at, *period)
    )
    if metric:
        ids = ids.where(contains(column.metric, metric))
    if multi_turn is not None:
        conversations = (
            sa.select(runs.c.pk)
            .select_from(test_runs.join(batches).join(runs, IN_BATCH))
            .where(test_runs.c.project_id == project_id, test_runs.c.multi_turn)
        )
        is_multi_turn = sa.or_(column.run_pk.is_(None), column.run_pk.in_(conversations))
        ids = ids.where(is_multi_turn if multi_turn else ~is_multi_turn)
    page = page_of(tx, ids, (column.created_at, column.score_id), paging)
    joined = scores.outerjoin(runs).outerjoin(batches, IN_BATCH).outerjoin(test_runs)
    whole = sa.select(*column[*_FIELDS], test_runs.c.id, test_runs.c.multi_turn).select_from(joined)
    return filled_in(tx, page, whole, column.score_id).of(_listed)


def _listed(row: sa.Row[Any]) -> ListedScore:
    score = Score(**dict(zip(_FIELDS, row, strict=False)))
    return ListedScore(score, row.id, bool(row.multi_turn))
