"""Addresses of pages. Whatever goes into one is quoted."""

import re
from urllib.parse import quote, urlencode

_LOCAL = re.compile(r"/(?![/\\])[!-\[\]-~]*")
# A browser reads "." and ".." in a path as moves, however they are quoted.
_DOTS = re.compile(r"\A~*\.\.?\Z")


def url(path: str, /, *parts: object, **query: object) -> str:
    """`url("/runs", run_id, tab="x")`. Empty query values are left out; a list repeats its name."""
    path = "/".join([path, *(quote(_DOTS.sub(r"~\g<0>", str(part)), safe="") for part in parts)])
    given = {name: value for name, value in query.items() if value not in (None, "", [], ())}
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def named_by(part: str) -> str:
    """What was given to `url` as this part of a path."""
    return part.removeprefix("~") if _DOTS.match(part) else part


def local(address: str | None, otherwise: str = "/") -> str:
    """An address that a visitor supplied, if it stays on this server."""
    return address if address and len(address) < 8000 and _LOCAL.fullmatch(address) else otherwise
