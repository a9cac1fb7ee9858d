"""Whether a critic's message approves. Mentioning the word is not enough."""

import re
from functools import lru_cache

from pentad.metrics.graders.embedded_data import object_in

_REACH = 160  # characters each side of the word that can change its sense
_SENTENCE_END = re.compile(r"[.!;\n。](?!\d)")
_WRITTEN_FIELD = re.compile(r"""\bapproved["']?\s{0,4}[:=]\s{0,4}["']?(true|false)\b""", re.I)

_NEGATION = (
    r"(?:\b(?:not|cannot|cant|never|no|unable|impossible|refuse\w*|decline\w*|withh\w+|without"
    r"|hesita\w+|reluctant|too early|rather than|instead of|before|won't)|n['’]t)"
)
_FILLER = (
    r"(?:\w+ly|yet|to|be|been|an?|the|my|it|this|that|i|we|you|can|could|should|will|way|able|going"
    r"|ready|willing|prepared|enough|longer|in|good|conscience|faith|position|reason|basis|think"
    r"|say|reply|respond|answer|write|give|issue|grant|mark|as|with|for|now|just|at|time|one)"
)
_REFUSED_BEFORE = re.compile(rf"{_NEGATION}(?:(?:,? {_FILLER}){{1,8}},?)?[ *_\"'`“‘-]*$")
_CONDITION_BEFORE = re.compile(
    r"^\W*(?:only )?(?:if|once(?! again)|should you)\b|\b(?:unless|until|otherwise)\b"
    r"|\b(?:if|once|when|after) (?:you|fixed|corrected)\b"
    r"|\b(?:and|then) (?:i|we)(?:['’]ll| will| can| may)\b"
    r"|\b(?:would|might|wish|want to|['’]d)\b[^,]{0,20}$"
    r"|\b(?:to (?:get|earn|receive)|for me to)\b[^,]{0,10}$"
    r"|(?:[하되치시으]면|[한된친] ?(?:후|뒤)에야|해야) [^,]{0,12}$|(?:^|\s)(?:미|불|못 |안 )$"
)
_REFUSED_AFTER = re.compile(
    r"[^,]{0,30}\b(?:if|once|unless|until|provided|only (?:when|after)|(?:when|after) you)\b"
    r"|[\W_]{0,4}(?:is |was |has been )?(?:withheld|denied|refused|premature|impossible|false\b)"
    r"|[\W_]{0,4}(?:is not|isn['’]t|cannot|can['’]t|would be|not (?:yet|given|granted|possible))"
    r"|[*_\"'`]{0,3}(?:\?|\s?[:=]\s?(?:no|not yet)\W*$)"
    r"|[\W_]{0,3}[을를은는]? ?(?:[하되]|해? ?(?:주|드리))지 ?는? ?(?:않|못|말)"
    r"|[^,]{0,8}(?:수 ?[는가]? ?없"
    r"|불가|어렵|힘[들듭]|보류|거부|거절|려면|기 전)"
    r"|[\W_]{0,3}[을를은는]? ?(?:못|안) ?[하합해함됩돼됨]|[\W_]{0,3}[이가]? ?아[니닙님]"
)


@lru_cache(maxsize=32)
def _mention(word: str) -> re.Pattern[str]:
    # Korean endings join the word directly, so only Latin letters make it part of another.
    return re.compile(rf"{re.escape(word)}(?<![A-Za-z]{re.escape(word)})(?:E?D)?(?![A-Za-z])")


def _structured(text: str) -> bool | None:
    if not (written := _WRITTEN_FIELD.findall(text)):
        return None
    found = object_in(text)
    if isinstance(found, dict) and isinstance(approved := found.get("approved"), bool):
        return approved
    return all(value.lower() == "true" for value in written)


def approves(text: str, word: str) -> bool:
    """A structured `approved` decides; else the last mention of the word does."""
    if text.strip(" \n.!*").casefold() in (word.casefold(), f"{word}d".casefold()):
        return True
    if (structured := _structured(text)) is not None:
        return structured
    if not (mentions := list(_mention(word).finditer(text))):
        return False
    start, end = mentions[-1].span()
    before = _SENTENCE_END.split(text[max(0, start - _REACH) : start])[-1].lower()
    after = _SENTENCE_END.split(text[end : end + _REACH], maxsplit=1)[0].lower()
    return not (
        _REFUSED_BEFORE.search(before)
        or _CONDITION_BEFORE.search(before)
        or _REFUSED_AFTER.match(after)
    )
