"""Hide secrets, and replace the characters that a database cannot hold.

The patterns run on RE2, in time linear in the text, and its word boundaries are ASCII, so a
key that directly follows Hangul is found too.
"""

import dataclasses
import hashlib
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

import orjson
import re2

MASK = "[masked]"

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
_SECRETS = [
    re2.compile(pattern)
    for pattern in (
        rf"(?P<keep>){_PRIVATE_KEY}(?s:.*?)(?:-----END [A-Z ]*PRIVATE KEY-----|$)",
        rf"(?P<keep>\b|_|\\[nrt])(?:{_TOKENS})",
        rf"(?P<keep>\b{_SCHEME})[A-Za-z0-9._~+/-]{{20,}}=*",
        r"(?P<keep>://[^\s:/@]+:)[^\s/@\x22]+(?P<tail>@)",
        rf"""(?P<keep>(?i:{_NAMES}){_ASSIGNS}\\?["'])[^"'\\\n]{{4,}}""",
        # Unquoted, it must hold a digit or be long, or "password: required" would go too.
        rf"(?P<keep>(?i:{_NAMES}){_ASSIGNS})"
        rf"(?:[\w+/=.-]{{20,}}|{_PLAIN}*(?:{_PLAIN}{{3}}\d|\d{_PLAIN}{{3}}){_PLAIN}*)",
    )
]
# One quick pass tells whether any of the above, or a secret's name as a JSON key, can match.
_SUSPECT = re2.compile(
    "|".join(
        [
            _TOKENS,
            _PRIVATE_KEY,
            rf"{_SCHEME}[A-Za-z0-9._~+/-]{{20}}",
            r"://[^\s:/@]+:[^\s/@]+@",
            rf"(?i:{_NAMES})\\*[\x22']? ?[:=]",
            r"\x00|\\u0000",
        ]
    ).encode()
)
_SECRET_NAME = re.compile(rf"(?:{_NAMES})$", re.IGNORECASE)
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def mask(text: str) -> str:
    """Mask secrets, and turn NUL and lone surrogates into U+FFFD. Masking twice changes nothing."""
    # Ids and names are most of what is written. A secret has punctuation, or is long and cased.
    if text.isalnum() and (len(text) < 20 or text.islower()):
        return text
    try:
        if not _SUSPECT.search(text.encode()):
            return text
    except UnicodeEncodeError:
        pass
    text = _UNSTORABLE.sub("\ufffd", text)
    for pattern in _SECRETS:
        text = pattern.sub(_masked_match, text)
    return text


def mask_all(texts: Sequence[str]) -> Sequence[str]:
    """`mask` for each. One search of them all, which seldom finds anything, is far quicker."""
    try:
        if not _SUSPECT.search("\n".join(texts).encode()):
            return texts
    except UnicodeEncodeError:
        pass
    return [mask(text) for text in texts]


def _masked_match(match: Any) -> str:
    parts = match.groupdict()
    return f"{parts['keep']}{MASK}{parts.get('tail', '')}"


def masked_json(value: Any) -> bytes:
    """`value` as JSON with its secrets masked. NaN becomes null, and an unknown type its text."""
    try:
        plain = orjson.dumps(value)
        if not _SUSPECT.search(plain):
            return plain
    except TypeError:
        pass
    return orjson.dumps(mask_value(value))


def masked_json_all(values: Sequence[Any]) -> Sequence[str]:
    """`masked_json` for each, as text."""
    try:
        plain = b"\n".join(map(orjson.dumps, values))  # which writes no line breaks of its own
        if values and not _SUSPECT.search(plain):
            return plain.decode().split("\n")
    except TypeError:
        pass
    return [masked_json(value).decode() for value in values]


def mask_value(value: Any) -> Any:
    """A copy in JSON's types, with text masked, and whatever stands under a secret's name."""
    if isinstance(value, str):
        return mask(str(value))
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        return str(value)
    if value is None or isinstance(value, int | date):
        return value
    if isinstance(value, float):
        return float(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {mask(str(key)): _mask_entry(str(key), item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_value(item) for item in value]
    return mask(str(value))


def _mask_entry(key: str, value: Any) -> Any:
    if value and isinstance(value, str | list | tuple) and _SECRET_NAME.search(key[-40:]):
        # Tracers record a header as a list of its values.
        return MASK if isinstance(value, str) else [_mask_entry(key, item) for item in value]
    return mask_value(value)


def digest(value: Any) -> str:
    """32 hex digits that identify a value. Secrets are masked first, so it gives none away."""
    return hashlib.sha256(masked_json(value)).hexdigest()[:32]
