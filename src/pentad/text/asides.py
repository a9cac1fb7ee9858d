"""What an answer says that no source could support: courtesies, refusals, questions, framing."""

import re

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
    | (?:and|but)(?=[ ])
    | (?:i['’]m[ ]|i[ ]am[ ])?sorry,(?:[ ]but)?
    | (?:(?:제공된|주어진|검색된|위)[ ])?(?:문서|자료|출처|정보|검색[ ]결과)?
        에[ ](?:따르면|의하면),?
    | (?:네|예|아니요|아니오),
    | (?:따라서|그러므로|그래서|그리고|또한|그러나|하지만|죄송하지만|죄송합니다만),?(?=[ ])
    )[ ]*""",
    re.VERBOSE | re.IGNORECASE,
)
_ENGLISH = re.compile(
    "|".join(
        [
            r"(?:sure|certainly|of course|okay|ok|hello|hi|sorry|good luck|terminate|approve)\W*$",
            r"thanks(?! to)\b|(?:thank you|(?:good|great) question)\b",
            r"(?:you['’]re welcome|have a (?:nice|great))\b",
            r"(?:i )?hope (?:this|that)\b|(?:please )?(?:let me|let['’]s|feel free)\b",
            r"if you (?:have|need) (?:any|more|further|other)\b",
            r"here(?:['’]s| is| are) (?:what|how|a summary|an overview|the answer|my answer)\b",
            r"i(?:['’]m| am) (?:sorry|afraid i|not (?:sure|able|certain)|unable|happy|glad)\b",
            r"i(?: will|['’]ll| apologi[sz]e)\b|as an ai\b",
            r"i (?:do not|don['’]t|did not|didn['’]t) (?:know|have|see|find)\b",
            r"i (?:cannot|can['’]t|can not|could not|couldn['’]t|was unable|found no)\b",
            rf"{_MATERIAL}(?: provided| given)? (?:do|does|did)(?: not|n['’]t) "
            r"(?:say|state|mention|contain|provide|include|specify|answer|cover)\b",
            r"(?:there is |there['’]s )?(?:no|not enough|insufficient) (?:\w+ )?information\b",
            r"(?:unknown|n/a|no answer|not found|unanswerable)\W*$",
        ]
    ),
    re.IGNORECASE,
)
_KOREAN = re.compile(
    r"^(?:안녕하세요|물론입니다|알겠습니다|좋은 질문|알 수 없(?:습니다|음))"
    r"|(?:감사합니다|고맙습니다|죄송합니다|모르겠(?:습니다|어요)|모릅니다)\W*$"
    r"|(?:드리겠습니다|다음과 같습니다)\W*$"
    r"|도움이 되(?:었|셨|길|기를)|궁금한 (?:점|사항)"
    r"|답변(?:을|해)? ?(?:드리기|드릴 수|할 수) (?:어렵|없)"
    r"|(?:정보|내용|답|근거)[을를은는이가] (?:찾을 수 없|찾지 못|확인할 수 없|없습니다|부족)"
    r"|(?:문서|자료|출처|검색 결과)(?:에는|에서는|에|만으로는) .{0,60}(?:없습니다|있지 않습니다)"
)
_POINTER = re.compile(
    r"(?:see\b|(?:read|learn) more\b|for (?:more|further|details)\b|자세한 (?:내용|사항)|\W*$)",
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


def is_aside(sentence: str) -> bool:
    return bool(is_question(sentence) or _ENGLISH.match(sentence) or _KOREAN.search(sentence))
