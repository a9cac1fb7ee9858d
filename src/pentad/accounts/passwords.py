"""Passwords: Argon2id, and the limits on guessing them."""

import hmac
import math
import secrets
import unicodedata
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from pentad.model.errors import InputError, PentadError
from pentad.store.accounts import guesses
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.people import Person, find_person
from pentad.store.engine.store import Store
from pentad.store.schema.columns import now

if TYPE_CHECKING:
    from argon2 import PasswordHasher

SHORTEST, LONGEST = 12, 1000
FOR_AN_ACCOUNT, FROM_AN_ADDRESS = 10, 100  # wrong guesses in `guesses.WINDOW`

UNFIT = "A password needs 12 to 1,000 characters, and must not be the email address."
WRONG = "The email address or the password is wrong."


class TooManyGuesses(PentadError):
    def __init__(self, seconds: float) -> None:
        super().__init__("Too many wrong passwords.")
        self.minutes = max(1, math.ceil(seconds / 60))


@dataclass(frozen=True, slots=True)
class Guesser:
    address: str
    mark: str  # from `browser_mark`, or anything else


@cache
def _hasher() -> "PasswordHasher":
    from argon2 import PasswordHasher

    return PasswordHasher()  # Argon2id, with RFC 9106's settings for 64 MiB


def _bytes(password: str) -> bytes:
    """Keyboards spell the same Korean syllable or accent in different ways."""
    return unicodedata.normalize("NFKC", password).encode(errors="replace")


def hash_password(password: str, email: str) -> str:
    if not SHORTEST <= len(password) <= LONGEST or password.strip().lower() in ("", email):
        raise InputError(UNFIT)
    return _hasher().hash(_bytes(password))


def _matches(hashed: str | None, password: str) -> bool:
    from argon2.exceptions import VerificationError

    if hashed is None:
        _hasher().hash(_bytes(password))  # as slow, so that time does not tell who has an account
        return False
    try:
        return _hasher().verify(hashed, _bytes(password))
    except VerificationError:
        return False


def browser_mark(hashed: str, name: str | None = None) -> str:
    """For a cookie, which shows that this browser once gave the password that has this hash."""
    name = name or secrets.token_hex(8)
    signed = hmac.new(hashed.encode(), name.encode(errors="replace"), "sha256")
    return f"{name}.{signed.hexdigest()}"


def _limits(email: str, hashed: str | None, guesser: Guesser) -> dict[str, int]:
    """A known browser has a count of its own, so that a stranger cannot lock its person out."""
    mark = guesser.mark
    if hashed and mark.isascii():
        expected = browser_mark(hashed, mark.partition(".")[0])
        if hmac.compare_digest(mark, expected):
            return {f"browser {mark}": FOR_AN_ACCOUNT}
    # With the hash in its name, a new password starts a new count.
    account, address = f"account {email} {hashed}", f"address {guesser.address}"
    return {account: FOR_AN_ACCOUNT, address: FROM_AN_ADDRESS}


def person_with(store: Store, email: str, password: str, guesser: Guesser) -> Person:
    """A guess is counted before it is checked, so that many at once get no further."""
    with store.read() as tx:
        person = find_person(tx, email=email)
        hashed = person.password_hash if person else None
        until = guesses.spent_until(tx, limits := _limits(email, hashed, guesser))
    if until is None:
        with store.write() as tx:
            until = guesses.count_guess(tx, limits)
    if until:
        raise TooManyGuesses((until - now()).total_seconds())
    is_right = _matches(hashed, password)
    with store.write() as tx:
        if person and is_right:
            guesses.take_back_guess(tx, limits)
            return person
        if person:
            add_entry(tx, "wrong password", person.author, about=f"address={guesser.address}")
    raise InputError(WRONG)
