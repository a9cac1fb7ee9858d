"""What an answer says that no source could support: courtesies, refusals, questions, framing."""

import re

from pentad.text.citations import REPORTS
from pentad.text.grammar import capitalised

_MATERIAL = (
    r"(?:the|these|those|my|your)(?:[ ]\w+){0,2}?[ ]"
    r"(?:sources?|documents?|context|passages?|results?|information|text)"
)
_FRAMING = re.compile(
    rf"""(?:
      (?:according[ ]to|based[ ]on|as[ ](?:stated|noted|shown)[ ]in|per)
        (?:[ ]{_MATERIAL}(?:[ ]provided|[ ]given)?)?[ ]?,
    | (?:yes|no|sure|so|thus|therefore|however|also|additionally|moreover|furthermore|finally
        |overall|in[ ](?:addition|short|summary|conclusion)|unfortunately|of[ ]course),
    | (?:and|but|{REPORTS}[ ]that)(?=[ ])
    | :
    | (?:i['’]m[ ]|i[ ]am[ ])?sorry,(?:[ ]but)?
    | (?:(?:제공된|주어진|검색된|위)[ ])?(?:문서|자료|출처|정보|검색[ ]결과)?
        에[ ](?:따르면|의하면),?
    | (?:네|예|아니요|아니오),
    | (?:따라서|그러므로|그래서|그리고|또한|그러나|하지만|죄송하지만|죄송합니다만|참고로),?(?=[ ])
    )[ ]*""",
    re.VERBOSE | re.IGNORECASE,
)
_ABOUT_SOURCES = (
    rf"{_MATERIAL}(?: provided| given| I (?:have|found))? (?:only (?:cover|discuss|address)|"
    r"(?:do|does|did)(?: not|n['’]t)(?: \w+ly)? "
    r"(?:say|state|mention|contain|provide|include|specify|answer|cover)\b)"
)
_REMARK = re.compile(rf"{_ABOUT_SOURCES}|i (?:cannot|can['’]t|could not|couldn['’]t) find", re.I)
_BUT = re.compile(r"[,;] (?:but|however,?|though|although) ")
_ENGLISH = re.compile(
    "|".join(
        [
            r"(?:sure|certainly|of course|okay|ok|hello|hi|sorry|good luck|terminate|approve)\W*$",
            r"thanks(?! to)\b|(?:thank you|(?:good|great) question)\b",
            r"(?:you['’]re welcome|have a (?:nice|great|good)|(?:sorry|apologies) (?:for|about))\b",
            r"if you(?:['’]d| would)? (?:like|want|tell me|let me|share|give me)\b"
            r"\D*\bi(?: can|['’])",
            r"i(?:['’]d| would)? (?:recommend|suggest) (?:contact|reach|check|consult|ask)[^\d@]*$",
            r"(?:i )?hope (?:this|that)\b|(?:please )?(?:let me|let['’]s|feel free)\b",
            r"if you (?:have|need) (?:any|more|further|other)\b",
            r"here(?:['’]s| is| are) (?:what|how|a summary|an overview|the answer|my answer)\b",
            r"i(?:['’]m| am) (?:sorry|afraid i|not (?:sure|able|certain)|unable|happy|glad)\b",
            r"i(?: will|['’]ll| apologi[sz]e)\b|as an ai\b",
            r"i (?:do not|don['’]t|did not|didn['’]t) (?:know|have|see|find)\b",
            r"i (?:cannot|can['’]t|can not|could not|couldn['’]t|was unable|found no)\b",
            _ABOUT_SOURCES,
            r"(?:it|that|this)(?: is not|['’]s not| isn['’]t| was not) "
            rf"(?:stated|mentioned|specified|covered|found|available) in {_MATERIAL}\W*$",
            r"(?:please )?(?:contact|reach out to) [^\d@]{1,40} for (?:more|further) \w+\W*$",
            r"(?:please )?follow (?:these|the following) (?:steps|instructions)\W*$",
            r"(?:there is |there['’]s )?(?:no|not enough|insufficient) (?:\w+ )?information\b",
            r"(?:unknown|n/a|no answer|not found|unanswerable)\W*$",
        ]
    ),
    re.IGNORECASE,
)
_TOLD = r"(?:언급|명시|포함|기재|확인|제공|설명)"
_LACKING = (
    rf"(?:없|부족|찾을[ ]수[ ]없|찾지[ ]못|알[ ]수[ ]없|{_TOLD}(?:할|해[ ]?드릴)[ ]수[ ]없"
    rf"|(?:{_TOLD}(?:되|되어[ ]있|하고[ ]있)|나와[ ]있|나오)지[ ]않)"
)
# Korean puts its verb last, so a clause is judged by how it ends, in any level of speech.
_KOREAN = re.compile(
    rf"""(?:
      ^(?:안녕하|물론입|알겠|좋은[ ]질문|알[ ]수[ ]없|확인(?:이|하기)[ ]어렵|(?:답변|확인)[ ]불가)
    | 감사[합드]|고맙|죄송|모르겠|모릅|드리겠|다음과[ ]같
    | (?:안내|정리|설명|알려|말씀|도와)(?:해[ ]?)?[ ]?드릴게|^좋은[ ]\w+[ ](?:보내|되)
    | ^(?:(?:자세한|정확한|구체적인)[ ]\w+[은는][ ])(?:(?![은는][ ])\D)*
        (?:문의|확인)\D{{0,12}}(?:권장|추천|권해)[ ]?드[립려]
    | ^(?:다음과|아래와)[ ]같[이은][ ]\D{{0,15}}
    | ^(?:다음|아래)[ ](?:절차|단계|순서|방법)[을를][ ]따\D{{0,10}}
    | 도움이[ ](?:되|됐)(?:었|셨|길|기를|으면).{{0,12}}
    | (?:궁금한[ ](?:점|사항)|궁금하신|추가[ ](?:문의|질문))\D{{0,40}}(?:세요|바랍|주십)
    | ^(?:(?:자세한|정확한|구체적인)[ ]\w+[은는][ ])?(?:(?![은는][ ])\D)*
        (?:문의|연락|양해)(?:해|를|하여)?[ ]?(?:주세요|주십|주시기[ ]바랍|하시기[ ]바랍|하세요|바랍)
    | \b답변?(?:[을은이]|해)?[ ]?
        (?:(?:드리기|하기)가?[ ]|(?:드릴|할|제공할)[ ]수[ ])?(?:어렵|어려|없)
    | (?:^|(?:해당|관련|관련된|관한|대한|그|정확한|구체적인|충분한)[ ])
        (?:정보|내용|답|근거)[을를은는이가]?[ ]{_LACKING}
    | (?:정보|내용|답|근거)[을를은는이가][ ](?:찾을[ ]수[ ]없|찾지[ ]못)
    | (?:문서|자료|출처|문맥|검색[ ]결과)(?:에는|에서는|에서|에|만으로는)[ ].{{0,60}}?{_LACKING}
    )[가-힣]{{0,5}}\W*$""",
    re.VERBOSE,
)
_KOREAN_REMARK = re.compile(
    rf"^(?:\S+ )?(?:문서|자료)(?:에는|에서는) \D{{0,60}}(?:정보|내용|언급)\S? "
    rf"{_LACKING}\w{{0,5}}\W*$"
)
_KOREAN_JOINT = re.compile(r"(?:(?<=[가-힣]며)|(?<=지만)|(?<=니다만)|(?<=는데)|(?<=[있없]고)),? ")
_LONGEST_ASIDE = 300
_POINTER = re.compile(
    r"(?:see\b|(?:read|learn) more\b|for (?:more|further|details)\b|자세한 (?:내용|사항)"
    r"|(?:</\w+>|\W)*+$)",
    re.I,
)
_QUESTION = re.compile(r"[?？][*_)]*$")


def without_framing(sentence: str) -> str:
    """Less the "However," or "According to the documents," that it starts with."""
    start = 0
    while framing := _FRAMING.match(sentence, start):
        start = framing.end()
    rest = sentence[start:]
    return capitalised(rest) if start else rest


def is_question(sentence: str) -> bool:
    return _QUESTION.search(sentence[-8:]) is not None


def is_pointer(sentence: str) -> bool:
    """Whether it only sends the reader to a source: "See the handbook"."""
    return _POINTER.match(sentence) is not None


def after_aside(sentence: str) -> str:
    """The claim in "The documents do not say, but it takes a week"; else the sentence."""
    but = _ENGLISH.match(sentence) and _BUT.search(sentence)
    return without_framing(capitalised(sentence[but.end() :])) if but else sentence


def is_aside(sentence: str, *, cites: bool = False) -> bool:
    """What cites is one only if it says that the sources lack something.

    In Korean every clause must be one: "It takes 14 days, and do ask if unsure" is a claim.
    """
    if cites:
        return bool(_REMARK.match(sentence) or _KOREAN_REMARK.search(sentence[-_LONGEST_ASIDE:]))
    if is_question(sentence) or _ENGLISH.match(sentence):
        return True
    clauses = _KOREAN_JOINT.split(sentence)
    return len(sentence) <= _LONGEST_ASIDE and all(map(_KOREAN.search, clauses))
