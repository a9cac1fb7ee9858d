"""A key that a person made ends with their right to have it. Whoever saw a key may have kept it."""

from pentad.model.annotation import person_in
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.people import list_people, roles_of
from pentad.store.engine.database import Tx
from pentad.store.projects.keys import ApiKey, list_keys, revoke_key


def revoke_outlived_keys(tx: Tx) -> list[ApiKey]:
    """A key that writes can do what only admins may, so its maker must be one. A read-only key's
    must be a member. One that a key made is its maker's too, and the command line's are nobody's.
    """
    keys = {key.id: key for key in list_keys(tx)}
    people = {person.author: person for person in list_people(tx)}
    revoked = []
    for key in keys.values():
        maker = key.author
        while maker in keys:
            maker = keys[maker].author
        if key.revoked_at or not person_in(maker):
            continue
        role = roles_of(tx, people[maker]).get(key.project_id) if maker in people else None
        if role != "admin" and not (role and key.read_only):
            revoked.append(revoke_key(tx, key.id))
            add_entry(tx, "lost a key", maker, key.project_id, f'key="{key.id}"')
    return revoked
