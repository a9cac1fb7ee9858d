"""How 0.1.0 masked, which must never change: its stores hold ids and hashes that were made so.

They cannot be migrated, since what was masked is gone. It serves only to know a run again that
0.1.0 stored, and nothing is stored with it.
"""

import dataclasses
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import re2

from pentad.text.masking.masker import Verbatim
from pentad.text.masking.masks import MASK

_TOKENS = "|".join(
    [
        r"(?:sk|rk|xai|pplx)-[A-Za-z0-9_-]{16,}",
        r"(?:sk|rk)_(?:live|test)_[A-Za-z0-9]{16,}",
        r"(?:pentad|confident_(?:us|eu|au))_[A-Za-z0-9_+/=-]{32,}",
        r"(?:gh[pousr]|hf|gsk|npm|r8)_[A-Za-z0-9]{20,}",
        r"(?:github_pat_|glpat-|xox[abeprs]-|tvly-|lsv2_)[A-Za-z0-9_-]{16,}",
        r"(?:AKIA|ASIA)[A-Z0-9]{16}",
        r"AIza[A-Za-z0-9_-]{30,}",
        r"eyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}",
    ]
)
_NAMES = (
    r"api[_-]?key|secret(?:[_-]?access)?(?:[_-]?key)?|private[_-]?key|passw(?:or)?d"
    r"|(?:access|auth|refresh|session|api|bearer)[_-]?token|authorization"
)
_PRIVATE_KEY = r"-----BEGIN [A-Z ]*PRIVATE KEY-----"
_SCHEME = r"(?:[Bb]earer|[Aa]uthorization: Basic) +"
_PLAIN = r"[\w+/=!@#$%^*-]"
_ASSIGNS = r"""\\?["']? ?[:=] ?"""

# In each, the group `keep` stays and the rest of the match is masked.
_SECRETS = (
    rf"(?P<keep>){_PRIVATE_KEY}(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
    rf"(?P<keep>\b|_|\\[nrt])(?:{_TOKENS})",
    rf"(?P<keep>\b{_SCHEME})[A-Za-z0-9._~+/-]{{20,}}=*",
    r"(?P<keep>://[^\s:/@]+:)[^\s/@\x22]+(?P<tail>@)",
    rf"""(?P<keep>(?i:{_NAMES}){_ASSIGNS}\\?["'])[^"'\\\n]{{4,}}""",
    # Unquoted, it must hold a digit or be long, or "password: required" would go too.
    rf"(?P<keep>(?i:{_NAMES}){_ASSIGNS})"
    rf"(?:[\w+/=.-]{{20,}}|{_PLAIN}*(?:{_PLAIN}{{3}}\d|\d{_PLAIN}{{3}}){_PLAIN}*)",
)
_SUSPECT = re2.compile(
    rf"{_TOKENS}|{_PRIVATE_KEY}|{_SCHEME}[A-Za-z0-9._~+/-]{{20}}|://[^\s:/@]+:[^\s/@]+@"
    rf"|(?i:{_NAMES})\\*[\x22']? ?[:=]|\x00|\\u0000".encode()
)
_SECRET_NAME = re.compile(rf"(?:{_NAMES})$", re.IGNORECASE)


class FirstRelease:
    def suspects(self, data: bytes) -> bool:
        return _SUSPECT.search(data) is not None

    def masked(self, value: Any, name: str = "") -> Any:
        return _masked(Verbatim().masked(value), name)


def _masked(value: Any, name: str) -> Any:
    if isinstance(value, str):
        if value and _SECRET_NAME.search(name[-40:]):
            return MASK
        for pattern in _patterns():
            value = pattern.sub(_masked_match, value)
        return value
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {_masked(key, ""): _masked(item, key) for key, item in value.items()}
    return [_masked(item, name) for item in value] if isinstance(value, list) else value


@cache
def _patterns() -> list[Any]:
    return list(map(re2.compile, _SECRETS))


def _masked_match(match: Any) -> str:
    parts = match.groupdict()
    return f"{parts['keep']}{MASK}{parts.get('tail', '')}"
