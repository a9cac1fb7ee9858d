"""What a critic's message says of a draft: yes, no, or nothing that can be told.

A field decides before a labelled line, that before a sentence, and that before a fault found.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from pentad.metrics.facts import approval_english as english
from pentad.metrics.facts import approval_korean as korean
from pentad.metrics.graders.embedded_data import object_in
from pentad.text.thinking import without_thinking

_REACH = 160  # characters each side of the word that can change its sense
_READ = 20_000  # characters from each end of a message
_SENTENCE_END = re.compile(r"[.!;\n。](?!\d)")
_HANGUL = re.compile("[가-힣]")
_WRITTEN_FIELD = re.compile(r"""\bapproved["']?\s{0,4}[:=]\s{0,4}["']?(true|false)\b""", re.I)
_LABEL = (
    r"(?:(?:final|최종|종합|검토|검증|심사|평가) ?)?"
    r"(?:verdict|decision|판정|결정|결론|결과|의견|(?P<asks>(?:승인|통과|합격|{word}) ?여부))"
)
_YES = r"승인|통과|합격|적합|채택|pass(?:ed)?|accept(?:ed)?|approved?|lgtm"
_NO = (
    r"반려|거[절부]|기각|불합격|부적합|탈락|보류|[미불]승인|미통과|재작성"
    r"|(?:수정|보완|재검토) ?(?:필요|요청)|reject(?:ed)?|fail(?:ed)?|revise|needs? revision"
)
_ENDING = r"(?: ?(?:합니다|하겠습니다|입니다|함|임|됨))?"
_IS_YES = re.compile(rf"(?:{_YES}){_ENDING}", re.I)
_IS_NO = re.compile(rf"(?:{_NO}){_ENDING}", re.I)
_PLAIN_YES = re.compile(r"예|네|o|y|yes|true|가능?", re.I)
_PLAIN_NO = re.compile(r"아니[오요]|아님|아닙니다|x|n|no|false|불가능?|부", re.I)
_AFTER_VALUE = re.compile(r"[(,/}]| [-–—]")
_DRESS = " \t*_#>\"'`“”‘’[]{}<-.!✅❌"


def approves(text: str, word: str) -> bool | None:
    """None where the wording does not tell. Mentioning the word is not approving."""
    text = unicodedata.normalize("NFC", without_thinking(text))
    if (structured := _structured(text)) is not None:
        return structured
    if len(text) > 2 * _READ:
        text = f"{text[:_READ]}\n{text[-_READ:]}"
    if labelled := list(_labelled(text, word)):
        return labelled[-1]
    sentences = _SENTENCE_END.split(text)
    readings = [reading for sentence in sentences for reading in _readings(sentence, word)]
    if readings:
        return next((reading for reading in reversed(readings) if reading is not None), None)
    return False if any(map(_finds_fault, sentences)) else None


def ends_with_approval(text: str, word: str) -> bool:
    """Whether its last sentence is an approval and nothing else."""
    last = _SENTENCE_END.split(text[-_REACH:].rstrip(_DRESS + "\n"))[-1].strip(_DRESS)
    return bool(re.fullmatch(rf"(?:{re.escape(word)}(?:E?D)?|승인){_ENDING}", last))


def _structured(text: str) -> bool | None:
    if not (written := _WRITTEN_FIELD.findall(text)):
        return None
    found = object_in(text)
    if isinstance(found, dict) and isinstance(approved := found.get("approved"), bool):
        return approved
    return all(value.lower() == "true" for value in written)


@lru_cache(maxsize=32)
def _label(word: str) -> re.Pattern[str]:
    """At the start of a line or a sentence, or as a key. "Item 2 verdict:" is about a part."""
    asked = _LABEL.format(word=re.escape(word))
    return re.compile(
        rf"""(?:^[ *#>\[-]{{0,8}}|[.] |["'])(?:{asked}|(?P<key>승인))["'*\]]{{0,3}} ?[:：=]"""
        r"(?=(?P<value>[^\n]{1,60}))",
        re.I | re.M,
    )


def _labelled(text: str, word: str) -> Iterator[bool]:
    for line in _label(word).finditer(text):
        value, *rest = _AFTER_VALUE.split(_SENTENCE_END.split(line["value"])[0], maxsplit=1)
        value, verdict = value.strip(_DRESS), _bare(value, word)
        if line["asks"] or line["key"]:
            verdict = _either(value, _PLAIN_YES, _PLAIN_NO) if verdict is None else verdict
        if verdict is False or (verdict and not any(map(_sets_a_condition, rest))):
            yield verdict


def _sets_a_condition(words: str) -> bool:
    return english.sets_a_condition(words) or korean.sets_a_condition(words)


def _bare(words: str, word: str) -> bool | None:
    words = words.strip(_DRESS)
    is_word = words.casefold() in (word.casefold(), f"{word}d".casefold())
    return True if is_word else _either(words, _IS_YES, _IS_NO)


def _either(words: str, yes: re.Pattern[str], no: re.Pattern[str]) -> bool | None:
    return True if yes.fullmatch(words) else False if no.fullmatch(words) else None


@lru_cache(maxsize=32)
def _mention(word: str) -> re.Pattern[str]:
    # Korean endings join the word directly, so only Latin letters make it part of another.
    given = rf"{re.escape(word)}(?<![A-Za-z]{re.escape(word)})(?:E?D)?(?![A-Za-z])"
    return re.compile(rf"{given}|승인|(?P<against>\bREJECT(?:ED)?(?![A-Za-z])|반려|기각)")


def _readings(sentence: str, word: str) -> Iterator[bool | None]:
    """Of the sentence as a whole, or else of each mention of a verdict in it."""
    if (bare := _bare(sentence, word)) is not None or english.i_approve(sentence):
        yield bare is not False
        return
    for mention in _mention(word).finditer(sentence):
        start, end = mention.span()
        before, after = sentence[max(0, start - _REACH) : start], sentence[end : end + _REACH]
        is_korean = _HANGUL.search(f"{before[-20:]}{mention[0]}{after[:20]}")
        asserted = (korean if is_korean else english).asserts(before, after)
        if not mention["against"]:
            yield asserted
        elif asserted:  # not to reject is not yet to approve
            yield False


def _finds_fault(sentence: str) -> bool:
    return english.finds_fault(sentence) or korean.finds_fault(sentence)
