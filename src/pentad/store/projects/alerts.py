"""Write and load alerts, and the messages that they owe."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import product
from typing import Any

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import clock, insert_many
from pentad.store.schema.alerts import alert_messages, alerts

_alert, _message = alerts.c, alert_messages.c


@dataclass(frozen=True, slots=True)
class StoredAlert:
    alert_id: int
    project_id: int
    name: str
    spec: dict[str, Any]
    state: dict[str, Any]
    revision: int
    created_at: datetime
    checked_at: datetime | None
    due_at: datetime


@dataclass(frozen=True, slots=True)
class Message:
    pk: int
    alert_id: int
    channel: str
    body: dict[str, Any]
    created_at: datetime
    due_at: datetime | None
    leased_until: datetime | None
    attempts: int
    delivered_at: datetime | None
    error: str | None


def load_alerts(tx: Tx, project_id: int) -> list[StoredAlert]:
    rows = tx.execute(alerts.select().where(_alert.project_id == project_id))
    return sorted((StoredAlert(*row) for row in rows), key=lambda alert: alert.name)


def insert_alert(tx: Tx, project_id: int, name: str, spec: dict[str, Any]) -> None:
    now = clock(tx)
    row = {"project_id": project_id, "name": name, "spec": spec, "state": {}, "revision": 0}
    tx.execute(alerts.insert(), row | {"created_at": now, "due_at": now})


def remove_alert(tx: Tx, alert_id: int) -> None:
    tx.execute(alerts.delete().where(_alert.alert_id == alert_id))


def due_alerts(tx: Tx) -> list[StoredAlert]:
    """Of every project, the longest overdue first."""
    query = alerts.select().where(_alert.due_at <= clock(tx)).order_by(_alert.due_at)
    return [StoredAlert(*row) for row in tx.execute(query)]


def postpone(tx: Tx, alert: StoredAlert, seconds: float) -> bool:
    """False if another process has done so since the alert was read, and so will check it."""
    same = alerts.update().where(_alert.alert_id == alert.alert_id, _alert.due_at == alert.due_at)
    return bool(tx.execute(same.values(due_at=clock(tx) + timedelta(seconds=seconds))).rowcount)


def keep_check(
    tx: Tx,
    alert: StoredAlert,
    state: dict[str, Any],
    bodies: Sequence[dict[str, Any]],
    pause: float,
) -> bool:
    """The new state with its messages, or neither if another check has been kept meanwhile."""
    now = clock(tx)
    same = _alert.alert_id == alert.alert_id, _alert.revision == alert.revision
    times = {"checked_at": now, "due_at": now + timedelta(seconds=pause)}
    kept = alerts.update().where(*same).values(state=state, revision=alert.revision + 1, **times)
    if not tx.execute(kept).rowcount:
        return False
    owed = {"alert_id": alert.alert_id, "created_at": now, "due_at": now, "attempts": 0}
    sent = product(bodies, alert.spec["notify"])
    insert_many(tx, alert_messages, [owed | {"body": body, "channel": to} for body, to in sent])
    return True


def load_messages(tx: Tx, alert_id: int, most: int) -> list[Message]:
    """The latest first."""
    query = alert_messages.select().where(_message.alert_id == alert_id)
    return [Message(*row) for row in tx.execute(query.order_by(_message.pk.desc()).limit(most))]


def next_messages(tx: Tx, project_id: int | None) -> list[Message]:
    """The first that each alert owes each channel, unless it is being sent: none overtakes another.
    For None, those of every project that are due.
    """
    now = clock(tx)
    firsts = sa.select(sa.func.min(_message.pk)).where(_message.due_at.is_not(None))
    query = alert_messages.select().where(
        _message.pk.in_(firsts.group_by(_message.alert_id, _message.channel)),
        _message.leased_until.is_(None) | (_message.leased_until <= now),
        _message.due_at <= now
        if project_id is None
        else _message.alert_id.in_(
            sa.select(_alert.alert_id).where(_alert.project_id == project_id)
        ),
    )
    return [Message(*row) for row in tx.execute(query.order_by(_message.pk))]


def lease_message(tx: Tx, message: Message, seconds: float, *, again: bool = False) -> bool:
    """Starts an attempt or, `again`, holds on to it. False if another process has the message."""
    now = clock(tx)
    free = _message.leased_until.is_(None) | (_message.leased_until <= now)
    mine = _attempt(message, again).where(sa.true() if again else free)
    held = mine.values(attempts=message.attempts + 1, leased_until=now + timedelta(seconds=seconds))
    return bool(tx.execute(held).rowcount)


def end_attempt(tx: Tx, message: Message, error: str | None, retry_in: float | None) -> None:
    now = clock(tx)
    if error is None:  # even if its lease ran out meanwhile
        done = alert_messages.update().where(_message.pk == message.pk)
        tx.execute(done.values(delivered_at=now, due_at=None, leased_until=None, error=None))
    else:
        due = None if retry_in is None else now + timedelta(seconds=retry_in)
        tx.execute(_attempt(message, True).values(due_at=due, leased_until=None, error=error))


def _attempt(message: Message, has_begun: bool) -> sa.Update:
    return alert_messages.update().where(
        _message.pk == message.pk,
        _message.attempts == message.attempts + has_begun,
        _message.due_at.is_not(None),
    )
