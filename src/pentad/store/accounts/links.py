"""Links that work once: to make the owner, to join a project, or to choose a password."""

import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from pentad.model.settings import Role
from pentad.store.accounts.people import unmasked
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import hash_of
from pentad.store.schema.accounts import links
from pentad.store.schema.columns import now

Kind = Literal["owner", "invitation", "reset"]
LIFETIMES: dict[Kind, timedelta] = {
    "owner": timedelta(hours=1),  # it is printed, and others may read a server's output later
    "invitation": timedelta(days=7),
    "reset": timedelta(days=1),
}


@dataclass(frozen=True, slots=True)
class Link:
    sha256: str
    kind: Kind
    expires_at: datetime
    email: str | None
    project_id: int | None
    role: Role | None
    author: str | None


def add_link(tx: Tx, kind: Kind, **details: object) -> str:
    """Returns the token, which cannot be had again."""
    token = secrets.token_urlsafe(32)
    tx.execute(links.delete().where(links.c.expires_at <= now()))
    row = {"sha256": hash_of(token), "kind": kind, "expires_at": now() + LIFETIMES[kind]}
    with unmasked():
        tx.execute(links.insert().values(**row, **details))
    return token


def find_links(tx: Tx, **equal: object) -> list[Link]:
    """Those that still work."""
    query = links.select().filter_by(**equal).where(links.c.expires_at > now())
    with unmasked():
        return [Link(*row) for row in tx.execute(query.order_by(links.c.expires_at))]


def drop_links(tx: Tx, **equal: object) -> None:
    with unmasked():
        tx.execute(links.delete().filter_by(**equal))
