"""Whom single sign-on lets in: people with an account or an invitation, and those whom the
operator's domains and groups allow. That the provider knows someone is never enough.
"""

from collections.abc import Mapping
from typing import Any

from pentad.accounts.joining import accept, find_link
from pentad.accounts.people import clean_email, create_person, lock_accounts, set_role
from pentad.model.errors import InputError
from pentad.model.settings import SignOnSettings
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.people import Person, find_person, has_people, update_person
from pentad.store.accounts.sessions import end_sessions
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import hash_of
from pentad.store.projects.names import ensure_project

UNVERIFIED = "The provider has not verified your email address. Verify it there, and try again."
NOT_ALLOWED = "The provider knows you, but you have no access here. Ask an admin for an invitation."
ANOTHERS_INVITATION = (
    "This invitation is for another email address than the one you signed on with."
)
ANOTHERS_ADDRESS = "Another account at the provider had this address first. Ask the owner."


def person_signed_on(
    tx: Tx, settings: SignOnSettings, claims: Mapping[str, Any], invitation: str = ""
) -> Person:
    """`claims` have been checked to be the provider's. `invitation` is a link's token."""
    email = _verified_email(settings, claims)
    lock_accounts(tx)
    if invitation:
        link = find_link(tx, invitation)
        if link.kind != "invitation" or link.email != email:
            raise InputError(ANOTHERS_INVITATION)
    identity = hash_of(f"{claims['iss']} {claims['sub']}")
    person = find_person(tx, identity=identity) or find_person(tx, email=email)
    is_allowed = _is_allowed(settings, email, claims)
    if invitation and (person is None or person.removed_at):
        if person:
            update_person(tx, person, identity=None)
        person = create_person(tx, email)
    elif person is None and is_allowed and has_people(tx):  # the owner is never made this way
        person = create_person(tx, email, by_rule=True)
        set_role(tx, project_id := ensure_project(tx, settings.project), person, settings.role)
        add_entry(tx, "joined", person.author, project_id, f"role={settings.role}")
    if person is None or person.removed_at:
        raise InputError(NOT_ALLOWED)
    if person.by_rule and not is_allowed:
        if not invitation:
            raise InputError(NOT_ALLOWED)
        update_person(tx, person, by_rule=False)
    _tie(tx, person, identity)
    if invitation:
        accept(tx, invitation, person)
    return person


def _verified_email(settings: SignOnSettings, claims: Mapping[str, Any]) -> str:
    verified = claims.get("email_verified", settings.trust_emails)
    if not isinstance(claims.get("email"), str) or verified not in (True, "true"):
        raise InputError(UNVERIFIED)
    return clean_email(claims["email"])


def _is_allowed(settings: SignOnSettings, email: str, claims: Mapping[str, Any]) -> bool:
    """Where both domains and groups are set, both must hold."""
    checks = []
    if settings.domains:
        domains = [domain.lower().removeprefix("@") for domain in settings.domains]
        checks.append(email.partition("@")[2] in domains)
    if settings.groups:
        theirs = claims.get(settings.groups_claim)
        listed = theirs if isinstance(theirs, list) else [theirs]
        checks.append(any(group in listed for group in settings.groups))
    return bool(checks) and all(checks)


def _tie(tx: Tx, person: Person, identity: str) -> None:
    if person.identity == identity:
        return
    if person.identity:
        raise InputError(ANOTHERS_ADDRESS)
    update_person(tx, person, identity=identity)
    # Nothing showed that whoever chose the password has this address. An owner keeps theirs, for
    # the day when the provider is down.
    if not person.is_owner:
        update_person(tx, person, password_hash=None)
        end_sessions(tx, person)
