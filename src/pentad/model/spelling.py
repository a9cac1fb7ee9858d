"""How people write "yes", "no" and "unknown", in a table's cell or a file of configuration."""

import unicodedata
from typing import Any

_UNKNOWN = {"", "-", "–", "—", "?", "n/a", "#n/a", "na", "nan", "null", "none", "없음"}
_TRUE = {"true", "t", "yes", "y", "1", "1.0", "pass", "passed", "correct", "ok", "o", "○", "✓"}
_TRUE |= {"예", "네", "참", "성공", "정답", "통과", "wahr", "vrai"}
_FALSE = {"false", "f", "no", "n", "0", "0.0", "fail", "failed", "incorrect", "wrong", "✗"}
_FALSE |= {"x", "아니오", "아니요", "거짓", "실패", "오답", "falsch", "faux"}


def is_unknown(value: Any) -> bool:
    return isinstance(value, str) and value.strip().casefold() in _UNKNOWN


def yes_or_no(spelt: str) -> bool | None:
    """None for a word that is neither."""
    word = unicodedata.normalize("NFKC", spelt).strip().casefold()
    return word in _TRUE if word in _TRUE or word in _FALSE else None
