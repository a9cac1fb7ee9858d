"""Whether an English sentence gives the verdict that it mentions."""

import re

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
)
_CONDITION = r"\b(?:if|once|unless|until|provided|only (?:when|after)|(?:when|after) you)\b"
_REFUSED_AFTER = re.compile(
    rf"[^,]{{0,30}}{_CONDITION}"
    r"|[\W_]{0,4}(?:is |was |has been )?(?:withheld|denied|refused|premature|impossible|false\b)"
    r"|[\W_]{0,4}(?:is not|isn['’]t|cannot|can['’]t|would be|not (?:yet|given|granted|possible))"
    r"|[*_\"'`]{0,3}(?:\?|\s?[:=]\s?(?:no|not yet)\W*$)"
)
_I_APPROVE = re.compile(r"\W{0,4}i approve(?: (?:of )?(?:it|this|(?:this|the|your) \w+))?\W*", re.I)
_FAULT = re.compile(
    r"\b(?:wrong|incorrect|inaccurate|mistake[ns]?|errors?|missing|unsupported|invalid|is off"
    r"|fix|revise|redo|recheck|try again|disapprove|please (?:add|correct|cite|check))\b"
)
_DENIED_FAULT = re.compile(r"\b(?:no|not|nothing|none|without|free|fixed|corrected|was)\b|n['’]t")
_NOT_RIGHT = re.compile(
    r"^\W*no\W*$|(?:\bnot|n['’]t) (?:\w+ )?(?:right|correct|accurate|supported|good|match|approve)"
)


def asserts(before: str, after: str) -> bool:
    """`before` and `after` are the rest of the sentence, on each side of the verdict's word."""
    before, after = before.lower(), after.lower()
    return not (
        _REFUSED_BEFORE.search(before)
        or _CONDITION_BEFORE.search(before)
        or _REFUSED_AFTER.match(after)
    )


def sets_a_condition(words: str) -> bool:
    return bool(re.search(_CONDITION, words.lower()))


def i_approve(sentence: str) -> bool:
    return bool(_I_APPROVE.fullmatch(sentence))


def finds_fault(sentence: str) -> bool:
    said = sentence.lower()
    return bool(_NOT_RIGHT.search(said) or (_FAULT.search(said) and not _DENIED_FAULT.search(said)))
