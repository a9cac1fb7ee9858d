"""Judges' validated replies, their spending by day, and their turns under a rate limit."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import rows_among, upsert
from pentad.store.schema.columns import now
from pentad.store.schema.judging import judge_cache, judge_spend, judge_turns


def cached_replies(tx: Tx, project_id: int, keys: Iterable[str]) -> dict[str, Any]:
    column = judge_cache.c
    query = sa.select(column.key, column.reply).where(column.project_id == project_id)
    return {row.key: row.reply for row in rows_among(tx, query, column.key, keys)}


def cache_replies(tx: Tx, project_id: int, replies: Mapping[str, Any]) -> None:
    if not replies:
        return
    insert = upsert(tx, judge_cache)
    insert = insert.on_conflict_do_update(
        index_elements=["project_id", "key"], set_={"reply": insert.excluded.reply}
    )
    common = {"project_id": project_id, "created_at": now()}
    # In one order, so that two workers cannot wait for each other's rows.
    tx.execute(insert, [common | {"key": key, "reply": replies[key]} for key in sorted(replies)])


def add_spending(tx: Tx, day: date, judge: str, calls: int, charged_usd: float) -> None:
    insert = upsert(tx, judge_spend)
    sums = {name: judge_spend.c[name] + insert.excluded[name] for name in ("calls", "charged_usd")}
    row = {"day": day, "judge": judge, "calls": calls, "charged_usd": charged_usd}
    tx.execute(insert.on_conflict_do_update(index_elements=["day", "judge"], set_=sums), row)


def spent_on(tx: Tx, day: date) -> float:
    total = sa.select(sa.func.sum(judge_spend.c.charged_usd)).where(judge_spend.c.day == day)
    return float(tx.scalar(total) or 0.0)


def book_turn(tx: Tx, judge: str, earliest: float, interval: float) -> float:
    """The time of the caller's turn: `interval` after the last one, and not before `earliest`."""
    following = judge_turns.c.last_turn + interval
    turn = sa.case((following > earliest, following), else_=earliest)
    insert = upsert(tx, judge_turns).values(judge=judge, last_turn=earliest)
    insert = insert.on_conflict_do_update(index_elements=["judge"], set_={"last_turn": turn})
    tx.execute(insert)
    booked = sa.select(judge_turns.c.last_turn).where(judge_turns.c.judge == judge)
    return float(tx.execute(booked).scalar_one())
