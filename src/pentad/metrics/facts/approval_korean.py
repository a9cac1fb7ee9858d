"""Whether a Korean sentence gives the verdict that it mentions.

The predicate comes last, so what follows the word says what is done with it. There are few ways to
perform a verdict and endless ways to talk about one. So the first are recognised, and so is a plain
negation; all else is unknown.
"""

import re

from pentad.metrics.facts import approval_english as english

_MARKS = re.compile(r"[*_\"'`“”‘’\]]")
_PERFORMED = re.compile(
    r"(?:[을를]|으?로)? ?(?:(?:처리|판정|결정|의견)[을를]? ?)?"
    r"(?:(?:해 ?)?(?:합니다|한다|함|해요|할게요?|하겠습니다|하겠어요|하도록 하겠습니다|드립니다"
    r"|드려요|드리겠습니다|내립니다|입니다|이에요|완료(?:합니다|입니다|했습니다)?)(?![가-힣])"
    r"|(?:하며|하고|하되|하지만|하나),? (?!싶))"
)
# 승인되었습니다 may as well be about a drug or a loan.
_REPORTED = re.compile(r" ?(?:되었습니다|됐습니다|됩니다|됨|했습니다|하였습니다)(?![가-힣])")
_OF_THE_DRAFT = re.compile(r"(?:^\W*|최종 |(?:답변?|답안|초안|보고서)[이은는을를가] )$")
_STANDS_ALONE = re.compile(r"\W*$| ?[,(:\-–—]")
_CLAUSE_END = re.compile(r",|(?:며|므로|니까|[으하]니|어서|[않없렵]고) ")
_NEGATION = re.compile(
    r"않|못|없|아[니닙님닌]|(?<![가-힣])안(?: |[하합해함됩되돼됨])|불가|어[렵려]|힘[들듭]|곤란"
    r"|무리|말[아고]|보류|유보|거[부절]|철회|취소|미달|부족|이[르릅]|시기상조"
)
_ABOUT_AN_OBSTACLE = re.compile(r"문제|지장|이견|손색|걸림돌|결격|반대|막을|망설|주저")
_NOT_YET = re.compile(
    r" ?(?:[을를] )?(?:대신|(?:하기 |받기 )?(?:전에|전까지|에 앞서)|[가-힣 ]{0,5}(?:려면|위해서는))"
)
_CONCEDED = re.compile(r"(?:지만|으나|는데)(?![가-힣])")
_WISHED = re.compile(r" ?(?:하|해 ?주|해 ?드리|드리)고 싶(?:지만|으나|은데)")
_NEGATED_BEFORE = re.compile(r"(?:^|[^가-힣])(?:미|불|비|못 |안 )$")

_REPAIR = r"수정|고[치쳐친]|추가|보완|보강|바[꾸꿔꾼]|반영|제시|정정|명시|해결|첨부|밝[히혀]|바로잡"
_IF = (
    r"(?<=[가-힣])(?<![화측표정반장국전])면 |(?<=[해어아여쳐꿔혀])야만? "
    r"|(?<![가-힣])(?:후|뒤|다음|경우|때|시)(?:에[야만]?)? "
)
_IF_REPAIRED = re.compile(rf"(?:{_REPAIR})[가-힣 ]{{0,8}}?(?:{_IF})[^,]{{0,15}}$")
_CONDITION = re.compile(rf"(?:{_IF})[^,]{{0,15}}$|조건|전제")
_NO_CONDITION = re.compile(r"(?:정도면|종합하면|(?:검토|확인|검증|대조)한? ?(?:후|뒤)에?) ")

_FAULT = re.compile(
    r"틀[렸린립]|잘못|오답|오류[가를]|부정확|누락|빠[져졌]|부족|불충분|미흡|어긋|다릅니다|문제가"
)
_FAULT_DENIED = re.compile(r"없|않|아[니닙]|해결|[정완]되었|[정완]됐|고쳐[졌진]|바로잡[혔았]")
_NOT_RIGHT = re.compile(
    r"(?:맞|옳|정확하|일치하|충분하|뒷받침[하되])지 ?[는도]? ?(?:않|못)|(?:근거|출처)[가도] 없"
    r"|(?:정답|사실)이 아[니닙]"
    rf"|(?:{_REPAIR}|다시|재검토|재작성)[가-힣 ]{{0,10}}"
    r"(?:세요|십시오|바랍니다|야 합니다|필요합니다|요청)"
)


def asserts(before: str, after: str) -> bool | None:
    """`before` and `after` are the rest of the sentence, on each side of the verdict's word."""
    before, after = _MARKS.sub("", before), _MARKS.sub("", after)
    if _NEGATED_BEFORE.search(before) or _IF_REPAIRED.search(before):
        return False
    if not english.asserts(before, after.replace("?", "")):
        return False
    if _is_performed(before, after):
        is_open = _CONDITION.search(_NO_CONDITION.sub("", before)) or sets_a_condition(after)
        return None if is_open else True
    if _NOT_YET.match(after) or _WISHED.match(after):
        return False
    clause = _CLAUSE_END.split(after, maxsplit=1)
    said = after[: len(clause[0]) + 2]
    if "?" in said or _CONCEDED.search(said) or _ABOUT_AN_OBSTACLE.search(said):
        return None
    # Two negations may cancel, as in 승인하지 않을 이유가 없습니다.
    return False if len(_NEGATION.findall(said)) == 1 else None


def _is_performed(before: str, after: str) -> bool:
    if _PERFORMED.match(after):
        return True
    if _REPORTED.match(after):
        return bool(_OF_THE_DRAFT.search(before))
    if _STANDS_ALONE.match(after):
        return "?" not in after and (not _NEGATION.search(after) or _denies_a_fault(after))
    return not before.strip() and after.startswith(" ") and _denies_a_fault(after.strip()[:12])


def _denies_a_fault(words: str) -> bool:
    return bool(re.search(r"(?:틀리지|문제|오류|이상)[가는]? ?(?:없|않)", words))


def sets_a_condition(words: str) -> bool:
    """Of words that follow a verdict, as in 승인 (출처를 추가할 경우)."""
    return bool(re.search(rf"조건|전제|(?:{_REPAIR})[가-힣 ]{{0,8}}?(?:면|경우|시|후)\W*$", words))


def finds_fault(sentence: str) -> bool:
    if _NOT_RIGHT.search(sentence):
        return not re.search(r"(?:필요|부분|것|곳|점)[은는이가]? 없", sentence)
    # Only as the predicate: 누락됐던 출처가 들어갔군요 tells of one that is mended.
    predicate = " ".join(sentence.split()[-2:])
    fault = _FAULT.search(predicate)
    return fault is not None and not _FAULT_DENIED.search(predicate, fault.end())
