"""Proxies read from the output's text: the task's facts that it uses, and how current it sounds."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal

from pentad.metrics.graders.normal_form import DIGITS, fold

_SCALES = {
    **{"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12},
    **{"백": 100, "천": 10**3, "만": 10**4, "억": 10**8, "조": 10**12},
}
_KOREAN_GROUP = 10**4  # 만, 억 and 조 multiply everything since the last of them
_PART = re.compile(rf"({DIGITS})?( ?[a-z]+|[백천만억조])?")
# Not the 1 of x1, d-1 or v2.1. A minus sign counts only where it cannot be a dash.
_NUMBER = re.compile(
    rf"(?=[-0-9])(?:(?<![\w)\]])(-)|(?<![a-z0-9_.])(?<![a-z]-))"
    rf"((?>{DIGITS})(?: ?(?:thousand|[mb]illion|trillion)\b"
    rf"|[백천만억조]{{1,2}}(?: ?(?>{DIGITS})[백천만억조]{{1,2}}){{0,6}}(?:[0-9]{{1,4}})?)?)"
)
_NOT_CONTENT = re.compile(r"https?://\S+|\[[0-9][0-9, -]{0,30}\]|^[ \t]{0,8}[0-9]{1,2}[.)] ", re.M)

_YEAR = re.compile(
    r"(?:19|20)[0-9]{2}(?<![0-9A-Za-z$€£¥₩#]....)(?<![0-9][.,]....)"
    r"(?![0-9]|,[0-9]{3}\b|\.[0-9]{1,2}(?![0-9.]))"
    r"(?! ?(?:%|[원명개건톤]|달러|(?:[kmgt]i?b|k?m|k?g|ms|px|usd|eur|krw|won"
    r"|dollars|euros|tokens|units|items|people|bytes)\b))",
    re.I,
)
_DATED = re.compile(  # what _YEAR takes for a name or a decimal: FY2024, 15.3.2024, 2024.03 기준
    r"(?:19|20)[0-9]{2}(?:(?:(?<=FY....)|(?<=\.[0-9]\.....)|(?<=\.[0-9]{2}\.....))(?![0-9])"
    r"|(?=\.[0-9]{1,2} ?(?:기준|현재)))"
)
_YEARLY_LOSS = 0.25


def _value(written: str) -> Decimal:
    total = group = Decimal(0)
    for digits, word in _PART.findall(written):
        number = Decimal(digits.replace(",", "") or 0)
        scale = _SCALES.get(word.strip(), 1)
        if scale >= _KOREAN_GROUP:
            total, group = total + (group + number) * scale, Decimal(0)
        else:
            group += number * scale
    return total + group


def _numbers(folded: str) -> Iterator[Decimal]:
    for minus, written in set(_NUMBER.findall(folded)):
        yield -_value(written) if minus else _value(written)


def _has_phrase(text: str, phrase: str) -> bool:
    # Korean particles join the word before them, so only Latin letters and digits bound a phrase.
    if not phrase or phrase not in text:
        return False
    return bool(re.search(rf"(?<![a-z0-9]){re.escape(phrase)}(?![a-z0-9])", text))


def facts_used(facts: Sequence[str], output: str) -> int:
    """A fact with numbers is used when all of them appear; any other, when its words do."""
    text = fold(_NOT_CONTENT.sub(" ", output))
    numbers = set(_numbers(text))
    used = 0
    for fact in map(fold, map(str, facts)):
        wanted = set(_numbers(fact))
        used += wanted <= numbers if wanted else _has_phrase(text, fact.strip(" .!"))
    return used


def recency(output: str, run_year: int) -> float:
    if "19" not in output and "20" not in output:
        return 0.0
    text = _NOT_CONTENT.sub(" ", output)
    years = _YEAR.findall(text) + _DATED.findall(text)
    if not years:
        return 0.0
    return min(1.0, max(0.0, 1 - _YEARLY_LOSS * (run_year - int(max(years)))))
