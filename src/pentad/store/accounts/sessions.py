"""A person's sign-in: a random token that stands for them, in one project at a time."""

import secrets
from dataclasses import dataclass
from datetime import timedelta

import sqlalchemy as sa

from pentad.model.settings import Role
from pentad.store.accounts.people import PEOPLE, Person, roles_of
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import hash_of
from pentad.store.schema.accounts import members, people, sessions
from pentad.store.schema.columns import now

PERSONAL = "p."  # starts the token, and that of no sign-in with a key


@dataclass(frozen=True, slots=True)
class Session:
    person: Person
    project_id: int | None
    role: Role | None  # as it is now; None where they are no member


def begin_session(tx: Tx, person: Person, lasting: timedelta, project_id: int | None = None) -> str:
    """Returns the token, which cannot be had again. By default it is in their first project."""
    token = PERSONAL + secrets.token_urlsafe(32)
    tx.execute(sessions.delete().where(sessions.c.expires_at <= now()))
    row = {"sha256": hash_of(token), "person_id": person.id, "expires_at": now() + lasting}
    project_id = project_id or next(iter(roles_of(tx, person)), None)
    tx.execute(sessions.insert().values(project_id=project_id, **row))
    return token


def find_session(tx: Tx, token: str) -> Session | None:
    here = (members.c.person_id == people.c.id) & (members.c.project_id == sessions.c.project_id)
    query = PEOPLE.add_columns(sessions.c.project_id, members.c.role)
    query = query.select_from(people.join(sessions).outerjoin(members, here))
    current = sessions.c.expires_at > now(), people.c.removed_at.is_(None)
    if (row := tx.execute(query.where(_is(token), *current)).first()) is None:
        return None
    person, (project_id, role) = Person(*row[:-2]), row[-2:]
    return Session(person, project_id, "admin" if person.is_owner and project_id else role)


def move_session(tx: Tx, token: str, project_id: int) -> None:
    tx.execute(sessions.update().where(_is(token)).values(project_id=project_id))


def end_session(tx: Tx, token: str) -> None:
    tx.execute(sessions.delete().where(_is(token)))


def end_sessions(tx: Tx, person: Person) -> None:
    tx.execute(sessions.delete().where(sessions.c.person_id == person.id))


def _is(token: str) -> sa.ColumnElement[bool]:
    return sessions.c.sha256 == hash_of(token)
