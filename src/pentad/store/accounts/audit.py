"""The audit log: who changed what, and when."""

from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.paging import Page, Paging, page_of
from pentad.store.schema.accounts import audit
from pentad.store.schema.columns import Text, now


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    project_id: int | None
    created_at: datetime
    author: str | None
    action: str
    about: str | None
    finished: bool


def add_entry(
    tx: Tx,
    action: str,
    author: str | None = None,
    project_id: int | None = None,
    about: str | None = None,
    *,
    finished: bool = True,
) -> int:
    row = {"action": action, "author": author, "project_id": project_id, "about": about}
    insert = audit.insert().values(created_at=now(), finished=finished, **row)
    key = tx.execute(insert).inserted_primary_key
    assert key
    return int(key[0])


def finish_entry(tx: Tx, entry_id: int, about: str | None, *, finished: bool) -> None:
    tx.execute(audit.update().where(audit.c.id == entry_id).values(about=about, finished=finished))


def drop_entry(tx: Tx, entry_id: int) -> None:
    tx.execute(audit.delete().where(audit.c.id == entry_id))


def list_entries(tx: Tx, project_id: int | None, paging: Paging, author: str = "") -> Page[Entry]:
    """Newest first. With None, those that are about the whole server."""
    query = audit.select().filter_by(project_id=project_id, **{"author": author} if author else {})
    return page_of(tx, query, (audit.c.id,), paging).of(lambda row: Entry(**row))


def forget_in_entries(tx: Tx, author: str, email: str) -> None:
    """The email address, and the network addresses from which they signed in."""
    old, new = (sa.literal(f'"{each}"', Text()) for each in (email, author))
    renamed = sa.func.replace(audit.c.about, old, new)
    tx.execute(audit.update().where(audit.c.about != renamed).values(about=renamed))
    signed_in = audit.c.author == author, audit.c.about.startswith("address=")
    tx.execute(audit.update().where(*signed_in).values(about=None))
