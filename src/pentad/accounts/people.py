"""Make and remove accounts and members, so that the server and each project keep someone in charge.

Every change takes one lock, so that two admins cannot remove each other at the same moment.
Those that can take a right away return the keys that went with it.
"""

import re
import unicodedata

from pentad.accounts.keys import revoke_outlived_keys
from pentad.model.errors import ConflictError, InputError, NotFoundError
from pentad.model.settings import Role
from pentad.store.accounts import people as stored
from pentad.store.accounts.audit import forget_in_entries
from pentad.store.accounts.links import add_link, drop_links
from pentad.store.accounts.people import Person
from pentad.store.accounts.sessions import end_sessions
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock, overwrite_what_is_freed
from pentad.store.projects.keys import ApiKey
from pentad.store.projects.names import project_names
from pentad.store.schema.columns import now

LONGEST_EMAIL = 254
_EMAIL = re.compile(r"[^@\s<>,;]+@[^@\s<>,;]+")
# Unicode's own lower case would make the Kelvin sign a k, and so two addresses one.
_LOWER = {code: code + 32 for code in range(ord("A"), ord("Z") + 1)}

NO_EMAIL = "Give an email address, such as name@example.com."
LAST_OWNER = "The last owner cannot be removed. Make someone else an owner first."
LAST_ADMIN = "The last admin of a project cannot be removed. Make someone else an admin first."


def lock_accounts(tx: Tx) -> None:
    lock(tx, "accounts")


def clean_email(typed: str) -> str:
    email = typed.strip().translate(_LOWER)
    is_plain = email.isprintable() and unicodedata.is_normalized("NFKC", email)
    if len(email) > LONGEST_EMAIL or not is_plain or not _EMAIL.fullmatch(email):
        raise InputError(NO_EMAIL)
    return email


def current_person(tx: Tx, **equal: object) -> Person:
    """By `id` or `email`, and as they are once every other change has ended."""
    lock_accounts(tx)
    person = stored.find_person(tx, **equal)
    if person is None or person.removed_at:
        raise NotFoundError("There is no such account. `pentad users list` shows them.")
    return person


def create_person(tx: Tx, email: str, *, by_rule: bool = False) -> Person:
    """The first is the owner. One who was removed comes back with their labels and no role."""
    lock_accounts(tx)
    is_first, known = not stored.has_people(tx), stored.find_person(tx, email=email)
    if known and not known.removed_at:
        raise ConflictError(f"{email} has an account. `pentad users reset` gives it a new link.")
    if known:
        stored.update_person(tx, known, removed_at=None, identity=None, by_rule=by_rule)
    else:
        stored.add_person(tx, email, is_owner=is_first, by_rule=by_rule)
    person = current_person(tx, email=email)
    if is_first:
        drop_links(tx, kind="owner")
        for project_id in project_names(tx):
            stored.put_member(tx, project_id, person, "admin")
    return person


def set_role(tx: Tx, project_id: int, person: Person, role: Role | None) -> list[ApiKey]:
    """None removes them from the project, and ends their sessions."""
    lock_accounts(tx)
    admins = [each.id for each, has in stored.members_of(tx, project_id).items() if has == "admin"]
    if role != "admin":
        if admins == [person.id]:
            raise ConflictError(LAST_ADMIN)
        drop_links(tx, project_id=project_id, author=person.author)  # or they could invite themself
    drop_links(tx, project_id=project_id, email=person.email)
    stored.put_member(tx, project_id, person, role)
    if role is None:
        end_sessions(tx, person)
    return revoke_outlived_keys(tx)


def set_owner(tx: Tx, person: Person, is_owner: bool) -> list[ApiKey]:
    lock_accounts(tx)
    if not is_owner and person.is_owner:
        if sum(each.is_owner for each in stored.list_people(tx)) == 1:
            raise ConflictError(LAST_OWNER)
        drop_links(tx, author=person.author)
    stored.update_person(tx, person, is_owner=is_owner)
    return revoke_outlived_keys(tx)


def reset_person(tx: Tx, person: Person, author: str | None = None) -> str:
    """Ends their password and their sessions. Returns the token of a link to choose another."""
    stored.update_person(tx, person, password_hash=None, identity=None)
    end_sessions(tx, person)
    drop_links(tx, kind="reset", email=person.email)
    return add_link(tx, "reset", email=person.email, author=author)


def remove_person(tx: Tx, person: Person) -> list[ApiKey]:
    """Their identity stays, so that an allowed domain does not let them in again."""
    revoked = set_owner(tx, person, False)
    for project_id in stored.memberships(tx, person):
        try:
            revoked += set_role(tx, project_id, person, None)
        except ConflictError as error:
            raise ConflictError(f"{project_names(tx)[project_id]}: {error}") from None
    stored.update_person(tx, person, removed_at=now(), password_hash=None)
    end_sessions(tx, person)
    drop_links(tx, email=person.email)
    return revoked


def forget_person(tx: Tx, person: Person) -> None:
    """Erases the address of one who was removed. What they did stays, under a number."""
    overwrite_what_is_freed(tx)
    stored.update_person(tx, person, email=person.author)
    forget_in_entries(tx, person.author, person.email)
