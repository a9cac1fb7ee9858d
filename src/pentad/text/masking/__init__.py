"""Hide secrets, and replace the characters that a database cannot hold. See docs/secrets.md.

Masks are made with the key of the store that is being worked on, which a Workspace puts to use.
Until there is one, the key is the process's own.
"""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import orjson

from pentad.text.masking.masker import Masker, Policy, Verbatim
from pentad.text.masking.masks import MASK, Key
from pentad.text.masking.personal import ID

__all__ = [
    "MASK",
    "current_masker",
    "digest",
    "mask",
    "mask_all",
    "mask_value",
    "masked_json",
    "masked_json_all",
    "masking_by",
    "may_need_masking",
    "storable",
    "use",
]

_chosen = ContextVar[Policy | None]("masking", default=None)
_latest = Masker(Key(secrets.token_hex()))  # for a library's thread, which starts with no context


def use(chosen: Masker) -> None:
    """From now on, in this task or thread and in those that it starts."""
    global _latest
    _latest = chosen
    _chosen.set(chosen)


@contextmanager
def masking_by(policy: Policy) -> Iterator[None]:
    before = _chosen.set(policy)
    try:
        yield
    finally:
        _chosen.reset(before)


def _policy() -> Policy:
    return _chosen.get() or _latest


def current_masker() -> Masker:
    return chosen if isinstance(chosen := _chosen.get(), Masker) else _latest


def mask(text: str) -> str:
    """Mask secrets, and turn NUL and lone surrogates into U+FFFD. Masking twice changes nothing."""
    # Ids and names are most of what is written. A secret has punctuation, or is long.
    if len(text) < 20 and text.isalnum() and text.isascii():
        return text
    policy = _policy()
    try:
        if not policy.suspects(text.encode()):
            return text
    except UnicodeEncodeError:
        pass
    return str(policy.masked(text, ID))


def mask_all(texts: Sequence[str]) -> Sequence[str]:
    """`mask` for each. One search of them all, which seldom finds anything, is far quicker."""
    try:
        if not _policy().suspects("\n".join(texts).encode()):
            return texts
    except UnicodeEncodeError:
        pass
    return [mask(text) for text in texts]


def _plain_json(value: Any) -> bytes | None:
    """None where masking may change it."""
    try:
        plain = orjson.dumps(value)
    except TypeError:
        return None
    return None if _policy().suspects(plain) else plain


def may_need_masking(value: Any) -> bool:
    return _plain_json(value) is None


def masked_json(value: Any) -> bytes:
    """`value` as JSON with its secrets masked. NaN becomes null, and an unknown type its text."""
    return _plain_json(value) or orjson.dumps(mask_value(value))


def masked_json_all(values: Sequence[Any]) -> Sequence[str]:
    """`masked_json` for each, as text."""
    try:
        plain = b"\n".join(map(orjson.dumps, values))  # which writes no line breaks of its own
        if values and not _policy().suspects(plain):
            return plain.decode().split("\n")
    except TypeError:
        pass
    return [masked_json(value).decode() for value in values]


def mask_value(value: Any) -> Any:
    """A copy that JSON can hold, with text masked, and what stands under a secret's name."""
    return _policy().masked(value)


def storable(value: Any) -> Any:
    """A copy that JSON and a database can hold, with nothing hidden."""
    return Verbatim().masked(value)


def digest(value: Any) -> str:
    """32 hex digits that identify a value. Secrets are masked first, so it gives none away."""
    return hashlib.sha256(masked_json(value)).hexdigest()[:32]
