"""How many passwords were tried lately. It is in the store so that all servers count together."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import lock, upsert
from pentad.store.projects.keys import hash_of
from pentad.store.schema.accounts import guesses
from pentad.store.schema.columns import now

WINDOW = timedelta(minutes=15)


def spent_until(tx: Tx, limits: Mapping[str, int]) -> datetime | None:
    """When the next guess is allowed, if any of these counts is at its limit."""
    most = {hash_of(name): limit for name, limit in limits.items()}
    query = guesses.select().where(guesses.c.sha256.in_(most), guesses.c.expires_at > now())
    full = (row.expires_at for row in tx.execute(query) if row.made >= most[row.sha256])
    return max(full, default=None)


def count_guess(tx: Tx, limits: Mapping[str, int]) -> datetime | None:
    """As `spent_until`. A guess that is refused is not counted, and so prolongs nothing."""
    lock(tx, "guesses")
    if until := spent_until(tx, limits):
        return until
    tx.execute(guesses.delete().where(guesses.c.expires_at <= now()))
    for name in limits:
        first = upsert(tx, guesses).values(sha256=hash_of(name), made=1, expires_at=now() + WINDOW)
        more = {"made": guesses.c.made + 1}
        tx.execute(first.on_conflict_do_update(index_elements=["sha256"], set_=more))
    return None


def take_back_guess(tx: Tx, names: Iterable[str]) -> None:
    lock(tx, "guesses")
    counted = guesses.update().where(guesses.c.sha256.in_(list(map(hash_of, names))))
    tx.execute(counted.values(made=guesses.c.made - 1))
