"""Pages of a project's current scores, newest first."""

from dataclasses import dataclass, fields
from datetime import datetime

import sqlalchemy as sa

from pentad.model.score import Score
from pentad.store.batches import IN_BATCH
from pentad.store.database import Tx
from pentad.store.listing import contains
from pentad.store.schema.runs import batches, runs
from pentad.store.schema.scores import scores
from pentad.store.schema.test_runs import test_runs
from pentad.store.scores import IS_CURRENT

_FIELDS = [field.name for field in fields(Score) if field.name not in ("verdicts", "raw")]


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoreFilter:
    since: datetime | None = None
    until: datetime | None = None  # exclusive
    metric: str | None = None  # part of its name, in any letter case
    multi_turn: bool | None = None  # of a thread, or of a multi-turn test run


@dataclass(frozen=True, slots=True)
class ListedScore:
    score: Score  # without its verdicts and raw reply
    test_run_id: str | None
    multi_turn: bool


def list_scores(
    tx: Tx, project_id: int, where: ScoreFilter, *, limit: int, offset: int = 0
) -> tuple[list[ListedScore], int]:
    """A page, and how many scores there are on all pages."""
    chosen = sa.and_(
        scores.c.project_id == project_id, IS_CURRENT, *_matching(tx, project_id, where)
    )
    total = tx.execute(sa.select(sa.func.count()).where(chosen)).scalar_one()
    newest = (scores.c.created_at.desc(), scores.c.score_id.desc())
    page = sa.select(scores.c.score_id).where(chosen).order_by(*newest).limit(limit).offset(offset)
    query = sa.select(*(scores.c[name] for name in _FIELDS), test_runs.c.id, test_runs.c.multi_turn)
    query = query.select_from(
        scores.outerjoin(runs).outerjoin(batches, IN_BATCH).outerjoin(test_runs)
    ).where(scores.c.score_id.in_(tx.scalars(page).all()))
    listed = [
        ListedScore(
            Score(**{name: row[name] for name in _FIELDS}),
            row["id"],
            bool(row["multi_turn"]) or row["target"] == "thread",
        )
        for row in tx.execute(query.order_by(*newest)).mappings()
    ]
    return listed, total


def _matching(tx: Tx, project_id: int, where: ScoreFilter) -> list[sa.ColumnElement[bool]]:
    conditions = []
    if where.since is not None:
        conditions.append(scores.c.created_at >= where.since)
    if where.until is not None:
        conditions.append(scores.c.created_at < where.until)
    if where.metric:
        conditions.append(contains(tx, scores.c.metric, where.metric))
    if where.multi_turn is not None:
        conversations = (
            sa.select(runs.c.pk)
            .select_from(test_runs.join(batches).join(runs, IN_BATCH))
            .where(test_runs.c.project_id == project_id, test_runs.c.multi_turn)
        )
        multi_turn = sa.or_(scores.c.run_pk.is_(None), scores.c.run_pk.in_(conversations))
        conditions.append(multi_turn if where.multi_turn else ~multi_turn)
    return conditions
