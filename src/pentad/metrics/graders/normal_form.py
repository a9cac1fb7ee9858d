"""When two short texts say the same: case, Unicode form and the spelling of numbers aside."""

import json
import re
import unicodedata
from decimal import Decimal
from fractions import Fraction
from typing import Any

from pentad.metrics.graders.grade import CannotGrade

# NFKC alone would read 10² as 102 and 1½ as 11/2.
_RAISED = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_FRACTION_SIGN = re.compile(r"[¼-¾⅐-⅞](?<=\d.)")
_TYPOGRAPHY = dict(zip("−–‐‘’“”⁄\u200b\ufeff\u00ad", [*"---''\"\"/", "", "", ""], strict=True))

DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3}){1,10}|[0-9]{1,40})(?:\.[0-9]{1,40})?"
_NUMBER_IN_TEXT = re.compile(rf"(?<![0-9a-z.,])(?>{DIGITS})(?![0-9]|[.,][0-9])")
_WHOLE_NUMBER = re.compile(
    rf"([-+]?)([$€£¥₩]?) ?([-+]?)((?:{DIGITS}|\.[0-9]{{1,40}})(?:e[-+]?[0-9]{{1,3}})?)"
    r"(?:/([1-9][0-9]{0,20}))?"
)
_CLOCK = re.compile(r"0?([0-9]{1,2}):([0-5][0-9])(?::([0-5][0-9]))?")  # 09:30:00 is 9:30
_MOST_PADDING = 10  # times longer than the expected text that separators and zeros can make one


def fold(text: str) -> str:
    """Lower case, one Unicode form, single spaces."""
    if not text.isascii():
        text = _FRACTION_SIGN.sub(r" \g<0>", _RAISED.sub(r"^\g<0>", text))
        text = unicodedata.normalize("NFKC", text)
        for typeset, plain in _TYPOGRAPHY.items():  # much faster than translate() on Korean
            text = text.replace(typeset, plain)
    return " ".join(text.casefold().split())


def without_spaces(text: str) -> str:
    return "".join(text.split())


def written_out(value: Any) -> str:
    """An expected answer as it would be written, whatever type the file gave it."""
    if isinstance(value, list):
        return ", ".join(map(written_out, value))
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def expected_text(expected: Any) -> str:
    text = "" if expected is None else written_out(expected)
    if not text.strip():
        raise CannotGrade("The task has no expected answer. Give it in `expected`.")
    return text


def _is_outer(character: str) -> bool:
    return character in " `" or (unicodedata.category(character)[0] == "P" and character != "#")


def _trim(text: str) -> str:
    """Drop outer punctuation, except a sign, a decimal point, or all that there is."""
    start, end = 0, len(text)
    while start < end and _is_outer(text[start]):
        start += 1
    while start < end and _is_outer(text[end - 1]):
        end -= 1
    if start == end:
        return text
    if text[start].isdigit() and text.endswith(".", 0, start) and not text.endswith("..", 0, start):
        start -= 1
    if text.endswith("-", 0, start):
        start -= 1
    return text[start:end]


def _plain_digits(number: re.Match[str]) -> str:
    digits = number.group().replace(",", "")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits


def _amount(text: str) -> tuple[Fraction, str] | None:
    if not (number := _WHOLE_NUMBER.fullmatch(text)):
        return None
    sign, currency, inner_sign, digits, divisor = number.groups()
    value = Fraction(Decimal(digits.replace(",", ""))) / int(divisor or 1)
    return (-value if (sign + inner_sign).count("-") == 1 else value), currency


def same(answer: str, expected: str, *, ignore_spaces: bool = False) -> bool:
    answer, expected = _trim(fold(answer)), _trim(fold(expected))
    if ignore_spaces:
        answer, expected = without_spaces(answer), without_spaces(expected)
    if answer == expected:
        return True
    if (clock := _CLOCK.fullmatch(expected)) and (said := _CLOCK.fullmatch(answer)):
        return clock.groups("00") == said.groups("00")
    if (wanted := _amount(expected)) and (given := _amount(answer)):
        currencies = {given[1], wanted[1]} - {""}
        return given[0] == wanted[0] and len(currencies) < 2
    if len(answer) > _MOST_PADDING * len(expected) + 100:  # spares a pass over a long essay
        return False
    return _NUMBER_IN_TEXT.sub(_plain_digits, answer) == _NUMBER_IN_TEXT.sub(
        _plain_digits, expected
    )
