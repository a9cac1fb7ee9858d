"""The one stylesheet and the one script: the files of static/, joined in order of name."""

import hashlib
from dataclasses import dataclass
from functools import cache
from pathlib import Path

MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@dataclass(frozen=True, slots=True)
class Asset:
    text: str
    digest: bytes
    url: str  # changes with the text, so browsers may keep it for ever


@cache
def asset(kind: str) -> Asset:
    paths = sorted(Path(__file__).with_name("static").glob(f"*.{kind}"))
    text = "\n".join(path.read_text("utf-8") for path in paths)
    digest = hashlib.sha256(text.encode()).digest()
    return Asset(text, digest, f"/static/pentad.{kind}?v={digest[:6].hex()}")
