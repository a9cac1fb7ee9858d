"""The item that each reviewer has before them."""

from datetime import timedelta

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock
from pentad.store.schema.annotations import holds
from pentad.store.schema.columns import now

LIFETIME = timedelta(minutes=15)


def held_by_others(tx: Tx, project_id: int, subject: str, author: str) -> dict[str, str]:
    """Each one's item. It lets go of the author's own, and nobody is dealt one until the commit."""
    lock(tx, f"holds {project_id} {subject}")
    here = holds.c.project_id == project_id, holds.c.subject == subject
    over = (holds.c.author == author) | (holds.c.expires_at <= now())
    tx.execute(holds.delete().where(*here, over))
    return {row.author: row.item for row in tx.execute(holds.select().where(*here))}


def hold_item(tx: Tx, project_id: int, subject: str, author: str, item: str) -> None:
    row = {"project_id": project_id, "subject": subject, "author": author, "item": item}
    tx.execute(holds.insert().values(expires_at=now() + LIFETIME, **row))
