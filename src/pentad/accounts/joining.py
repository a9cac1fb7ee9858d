"""Make links, and follow them.

Whoever makes an invitation could follow it themself. So an invitation never opens an account that
exists, and nobody joins a project by their address alone.
"""

from pentad.accounts.people import create_person, current_person, lock_accounts, set_role
from pentad.model.errors import ConflictError, NotFoundError
from pentad.model.settings import Role
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.links import Link, add_link, drop_links, find_links
from pentad.store.accounts.people import Person, has_people, members_of, update_person
from pentad.store.accounts.sessions import end_sessions
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import hash_of

JOIN = "/join"
DEAD_LINK = "This link has been used, has expired or was withdrawn. Ask for a new one."
IS_A_MEMBER = "They are a member already."


def link_address(server: str, token: str) -> str:
    """The token is in the query, which is never logged."""
    return f"{server.rstrip('/')}{JOIN}?token={token}"


def owner_link(tx: Tx) -> str | None:
    """Its token. None once there has been any account."""
    lock_accounts(tx)
    return None if has_people(tx) else add_link(tx, "owner")


def invite(tx: Tx, project_id: int, email: str, role: Role, author: str | None) -> str:
    """Returns the token. It replaces an earlier invitation of theirs."""
    lock_accounts(tx)
    if any(person.email == email for person in members_of(tx, project_id)):
        raise ConflictError(IS_A_MEMBER)
    drop_links(tx, project_id=project_id, email=email)
    return add_link(tx, "invitation", project_id=project_id, email=email, role=role, author=author)


def find_link(tx: Tx, token: str) -> Link:
    for link in find_links(tx, sha256=hash_of(token)):
        if link.kind != "owner" or not has_people(tx):
            return link
    raise NotFoundError(DEAD_LINK)


def choose_password(tx: Tx, token: str, email: str, hashed: str) -> Person:
    """Follow a link as someone new, or as one whose password was reset."""
    lock_accounts(tx)
    link = find_link(tx, token)
    email = link.email or email
    person = current_person(tx, email=email) if link.kind == "reset" else create_person(tx, email)
    set_password(tx, person, hashed)
    _use(tx, link, person)
    return current_person(tx, id=person.id)


def accept(tx: Tx, token: str, person: Person) -> None:
    """Follow an invitation as one who has shown who they are."""
    lock_accounts(tx)
    link = find_link(tx, token)
    if link.kind != "invitation" or link.email != person.email:
        raise NotFoundError(DEAD_LINK)
    _use(tx, link, person)


def set_password(tx: Tx, person: Person, hashed: str) -> None:
    update_person(tx, person, password_hash=hashed)
    end_sessions(tx, person)
    add_entry(tx, "chose a password", person.author)


def _use(tx: Tx, link: Link, person: Person) -> None:
    drop_links(tx, sha256=link.sha256)
    if link.project_id:
        set_role(tx, link.project_id, person, link.role)
        add_entry(tx, "joined", person.author, link.project_id, f"role={link.role}")
