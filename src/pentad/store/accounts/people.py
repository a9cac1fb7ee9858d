"""Accounts, and their roles in projects."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from datetime import datetime

import sqlalchemy as sa

from pentad.model.annotation import PERSON
from pentad.model.settings import Role
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import upsert
from pentad.store.projects.keys import list_keys
from pentad.store.projects.names import project_names
from pentad.store.schema.accounts import members, people
from pentad.store.schema.columns import now
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    email: str
    is_owner: bool  # of the server, and so an admin of every project
    by_rule: bool
    created_at: datetime
    removed_at: datetime | None
    password_hash: str | None = field(repr=False)
    identity: str | None = field(repr=False)

    @property
    def author(self) -> str:
        return f"{PERSON}{self.id}"


PEOPLE = sa.select(*(people.c[each.name] for each in fields(Person)))


def unmasked() -> AbstractContextManager[object]:
    """An account's address and hash are no recorded text, and must outlast a change of masking."""
    return masking_by(Verbatim())


def has_people(tx: Tx) -> bool:
    return bool(tx.scalar(sa.select(sa.exists(people.select()))))


def add_person(tx: Tx, email: str, *, is_owner: bool, by_rule: bool) -> None:
    row = {"email": email, "is_owner": is_owner, "by_rule": by_rule, "created_at": now()}
    with unmasked():
        tx.execute(people.insert().values(row))


def find_person(tx: Tx, **equal: object) -> Person | None:
    """By `id`, `email` or `identity`. One who was removed is found too."""
    with unmasked():
        row = tx.execute(PEOPLE.filter_by(**equal)).first()
    return Person(*row) if row else None


def update_person(tx: Tx, person: Person, **values: object) -> None:
    with unmasked():
        tx.execute(people.update().where(people.c.id == person.id).values(values))


def list_people(tx: Tx) -> list[Person]:
    query = PEOPLE.where(people.c.removed_at.is_(None)).order_by(people.c.email)
    return [Person(*row) for row in tx.execute(query)]


def members_of(tx: Tx, project_id: int) -> dict[Person, Role]:
    query = PEOPLE.add_columns(members.c.role).join(members).order_by(people.c.email)
    rows = tx.execute(query.where(members.c.project_id == project_id))
    return {Person(*row[:-1]): row[-1] for row in rows}


def memberships(tx: Tx, person: Person) -> dict[int, Role]:
    """By project."""
    query = members.select().where(members.c.person_id == person.id).order_by(members.c.project_id)
    return {row.project_id: row.role for row in tx.execute(query)}


def roles_of(tx: Tx, person: Person) -> dict[int, Role]:
    """In each project that they can open."""
    return dict.fromkeys(project_names(tx), "admin") if person.is_owner else memberships(tx, person)


def put_member(tx: Tx, project_id: int, person: Person, role: Role | None) -> None:
    key = {"person_id": person.id, "project_id": project_id}
    if role is None:
        tx.execute(members.delete().filter_by(**key))
    else:
        insert = upsert(tx, members).values(role=role, **key)
        tx.execute(insert.on_conflict_do_update(index_elements=list(key), set_={"role": role}))


def author_names(tx: Tx) -> dict[str, str]:
    """An author is a person, or a key by its id."""
    names = {key.id: f"{key.name} ({key.id})" if key.name else key.id for key in list_keys(tx)}
    return names | {f"{PERSON}{row.id}": row.email for row in tx.execute(PEOPLE)}
