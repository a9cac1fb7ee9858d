"""What stands in a secret's place: `[masked-password#tag]`, or `[masked-card=0000-0000…#tag]`.

The tag is a keyed hash, so equal values get equal masks, and nobody without the key can try
guesses against one. A value whose format is public keeps that too, as its shape. A mask has no
colon, comma or bare number in brackets, which graders and citations would read something into.
"""

import hmac
import re
import string
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Literal

Kind = Literal["password", "key", "card", "national-id", "email", "phone"]

MASK = "[masked]"  # for what is only hidden, and never compared; and all that 0.1.0 left
OPENING = "[masked-"
MASKS = re.compile(
    r"\[masked-(?P<kind>[a-z-]{3,11})(?:=(?P<shape>[\w .@+()/~=:%-]{1,2000}))?"
    r"#(?P<tag>[A-Za-z]{16})\]",
    re.ASCII,
)

_KEY_LETTERS = 3
_VALUE_LETTERS = 13  # 61 bits


class Key:
    def __init__(self, secret: str) -> None:
        self._secret = secret.encode(errors="replace")
        self.tag = lru_cache(maxsize=4096)(self._tag)
        self.id = _letters(self._hash(b"id", ""), _KEY_LETTERS)  # every tag starts with it

    def __reduce__(self) -> tuple[type["Key"], tuple[str]]:
        return Key, (self._secret.decode(),)

    def _tag(self, value: str) -> str:
        """Values that differ in letter case alone get tags that differ in letter case alone, so
        that each comparison, however it treats case, comes out as it would have on the values.
        """
        folded = value.lower()
        tag = self.id + _letters(self._hash(b"value", folded), _VALUE_LETTERS)
        if folded == value:
            return tag
        raised = 1 + self._hash(b"case", value) % (2 ** len(tag) - 1)
        return "".join(each.upper() if raised >> at & 1 else each for at, each in enumerate(tag))

    def _hash(self, purpose: bytes, text: str) -> int:
        message = b"%s %s" % (purpose, text.encode(errors="replace"))
        return int.from_bytes(hmac.digest(self._secret, message, "sha256")[:12])


def _letters(number: int, count: int) -> str:
    return "".join(string.ascii_lowercase[number // 26**place % 26] for place in range(count))


def written(kind: str, shape: str | None, tag: str) -> str:
    return f"{OPENING}{kind}={shape}#{tag}]" if shape else f"{OPENING}{kind}#{tag}]"


def tags_in(text: str) -> set[str]:
    """In lower case."""
    return {mask["tag"].lower() for mask in MASKS.finditer(text)} if OPENING in text else set()


def key_ids_in(text: str) -> set[str]:
    return {tag[:_KEY_LETTERS] for tag in tags_in(text)}


def possible_texts(text: str) -> list[str]:
    """Some of what the text may have been, as unlike as its masks allow."""

    def filled(digit: str, mask: re.Match[str]) -> str:
        if mask["shape"]:
            return re.sub("00+", lambda zeros: digit * len(zeros[0]), mask["shape"])
        return ("x", "123456", "Xx0!" * 8)[int(digit) % 3]

    if not MASKS.search(text):
        return [text]
    return [MASKS.sub(partial(filled, digit), text) for digit in string.digits]


def between_masks(text: str, change: Callable[[str], str]) -> str:
    if OPENING not in text:
        return change(text)
    pieces, done = [], 0
    for mask in MASKS.finditer(text):
        pieces += [change(text[done : mask.start()]), mask[0]]
        done = mask.end()
    return "".join([*pieces, change(text[done:])])
