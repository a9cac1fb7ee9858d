"""API keys, and a browser's sign-in: a random token that stands for a key until it ends."""

import hashlib
import secrets
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

import sqlalchemy as sa

from pentad.model.errors import NotFoundError
from pentad.model.selection import DEFAULT_PROJECT
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import upsert
from pentad.store.schema.columns import now
from pentad.store.schema.keys import keys, sign_ins

LIFETIME = timedelta(days=14)  # of a sign-in


@dataclass(frozen=True, slots=True)
class ApiKey:
    id: str
    project_id: int
    name: str | None
    ending: str | None
    read_only: bool
    from_environment: bool  # it works only on a server that was started with it
    created_at: datetime
    revoked_at: datetime | None
    author: str | None


_COLUMNS = [keys.c[field.name] for field in fields(ApiKey)]
_BY_HASH = sa.select(*_COLUMNS).where(keys.c.sha256 == sa.bindparam("hashed"))


def hash_of(secret: str) -> str:
    # A key is 256 random bits, so a slow hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def create_key(
    tx: Tx,
    project_id: int,
    *,
    name: str | None = None,
    read_only: bool = False,
    author: str | None = None,
) -> tuple[ApiKey, str]:
    """The key's record, and its secret, which cannot be had again."""
    secret = f"pentad_{secrets.token_urlsafe(32)}"
    details = {"name": name, "ending": secret[-4:], "read_only": read_only, "author": author}
    return _add(tx, project_id, secret, from_environment=False, **details), secret


def adopt_key(tx: Tx, secret: str) -> ApiKey:
    """The record of PENTAD_API_KEY. A secret that is known already keeps the record it has."""
    details = {"name": "PENTAD_API_KEY", "read_only": False, "from_environment": True}
    return _add(tx, DEFAULT_PROJECT, secret, **details)


def _add(tx: Tx, project_id: int, secret: str, **details: object) -> ApiKey:
    row = {"id": secrets.token_hex(6), "project_id": project_id, "sha256": hash_of(secret)}
    insert = upsert(tx, keys).values(created_at=now(), **row, **details)
    tx.execute(insert.on_conflict_do_nothing(index_elements=["sha256"]))
    return ApiKey(*tx.execute(_BY_HASH, {"hashed": hash_of(secret)}).one())


def key_by_secret(tx: Tx, secret: str) -> ApiKey | None:
    row = tx.execute(_BY_HASH, {"hashed": hash_of(secret)}).first()
    return ApiKey(*row) if row else None


def list_keys(tx: Tx, project_id: int | None = None) -> list[ApiKey]:
    """Of one project or of all, oldest first, revoked ones too."""
    query = sa.select(*_COLUMNS).where(_of(project_id)).order_by(keys.c.created_at)
    return [ApiKey(*row) for row in tx.execute(query)]


def revoke_key(tx: Tx, key_id: str, project_id: int | None = None) -> ApiKey:
    first_time = sa.func.coalesce(keys.c.revoked_at, sa.literal(now(), keys.c.revoked_at.type))
    named = sa.and_(keys.c.id == key_id, _of(project_id))
    tx.execute(keys.update().where(named).values(revoked_at=first_time))
    row = tx.execute(sa.select(*_COLUMNS).where(named)).first()
    if row is None:
        raise NotFoundError(f"There is no key with the id '{key_id}'. See `pentad keys list`.")
    return ApiKey(*row)


def _of(project_id: int | None) -> sa.ColumnElement[bool]:
    return sa.true() if project_id is None else keys.c.project_id == project_id


def begin_sign_in(tx: Tx, key_id: str) -> str:
    """Returns the token, which cannot be had again."""
    token = secrets.token_urlsafe(32)
    tx.execute(sign_ins.delete().where(sign_ins.c.expires_at <= now()))
    row = {"sha256": hash_of(token), "key_id": key_id, "expires_at": now() + LIFETIME}
    tx.execute(sign_ins.insert().values(row))
    return token


def key_signed_in(tx: Tx, token: str) -> ApiKey | None:
    current = (sign_ins.c.sha256 == hash_of(token)) & (sign_ins.c.expires_at > now())
    row = tx.execute(sa.select(*_COLUMNS).join(sign_ins).where(current)).first()
    return ApiKey(*row) if row else None


def end_sign_in(tx: Tx, token: str) -> None:
    tx.execute(sign_ins.delete().where(sign_ins.c.sha256 == hash_of(token)))
