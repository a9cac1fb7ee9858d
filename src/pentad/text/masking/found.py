"""What a rule for secrets is, and what it finds."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import re2

from pentad.text.masking.masks import Kind

# What may stand before a value. The escapes are there for text that is JSON, or inside JSON.
EDGE = r"(?:^|[^0-9A-Za-z]|\\[bfnrt]|\\u[0-9a-fA-F]{4})"


class Found(NamedTuple):
    start: int
    end: int
    kind: Kind
    value: str  # as it is meant, without escapes
    shape: str | None = None
    in_quotes: bool = False  # it was a number in JSON, which must stay JSON


@dataclass(frozen=True)
class MaskRule:
    """Patterns run on RE2, in time linear in the text. Its word boundaries are ASCII, so a value
    that directly follows Hangul is found too.
    """

    pattern: str
    read: Callable[[str, Any, str], Iterator[Found]]  # the text, a match, and the text's name
    hint: str  # a simpler pattern that matches wherever this rule finds something, also in JSON

    @cached_property
    def _compiled(self) -> Any:
        return re2.compile(self.pattern)

    def find(self, text: str, name: str) -> Iterator[Found]:
        for match in self._compiled.finditer(text):
            yield from self.read(text, match, name)


_STANDS_IN = re.compile(
    r"[\W_x]*$|\$[A-Z_]+$|\$[{(]|[<\[{%].*[>\]}%]$|%s$|%\(|.*(?:\.\.\.|…|\*\*\*|x{8})"
    r"|(?:your|enter|insert|replace)(?:[ _-]|pass|api)|.*[_ -]here$",
    re.IGNORECASE,
)


def is_placeholder(value: str) -> bool:
    """Such as `${DB_PASSWORD}`, `<key>`, `your-api-key` and `********`."""
    return not value.isdigit() and bool(_STANDS_IN.match(value[:200]))


def is_random(value: str) -> bool:
    """Whether a stretch of it is no word: `a81Kx0QmZ3pL7vTn` is, and `earnings-2025` is not."""
    if re.search(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", value):
        return True
    for part in re.findall(r"[A-Za-z0-9+]{10,}", value[:500]):
        changes = len(re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", part))
        is_mixed = not (part.isdigit() or part.isalpha())
        if len(set(part.lower())) == 1 and part[0] in "xX0":
            continue
        if len(part) >= 24 or (is_mixed and len(part) >= 16) or changes * 3 > len(part):
            return True
    return False


def is_json_number(text: str, start: int, end: int) -> bool:
    before, after = text[max(0, start - 4) : start].rstrip(), text[end : end + 1]
    return text[start:end].isdigit() and before.endswith('":') and after in ",} \r\n"


def zeroed(value: str) -> str:
    """Zeros pass for digits, for hex and for base64."""
    return re.sub(r"[^ .()_+-]", "0", value[:1000])
