"""A browser's sign-in: a random token that stands for a key until it ends."""

import secrets
from datetime import timedelta

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.projects.keys import ApiKey, hash_of, key_by_id
from pentad.store.schema.columns import now
from pentad.store.schema.sign_ins import sign_ins

LIFETIME = timedelta(days=14)


def begin_sign_in(tx: Tx, key_id: str) -> str:
    """Returns the token, which cannot be had again."""
    token = secrets.token_urlsafe(32)
    tx.execute(sign_ins.delete().where(sign_ins.c.expires_at <= now()))
    row = {"sha256": hash_of(token), "key_id": key_id, "expires_at": now() + LIFETIME}
    tx.execute(sign_ins.insert().values(row))
    return token


def key_signed_in(tx: Tx, token: str) -> ApiKey | None:
    current = (sign_ins.c.sha256 == hash_of(token)) & (sign_ins.c.expires_at > now())
    key_id = tx.scalar(sa.select(sign_ins.c.key_id).where(current))
    return None if key_id is None else key_by_id(tx, key_id)


def end_sign_in(tx: Tx, token: str) -> None:
    tx.execute(sign_ins.delete().where(sign_ins.c.sha256 == hash_of(token)))
