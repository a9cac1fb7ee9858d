"""Whether a tool's text says that the call failed, where no flag does.

Words of failure alone do not tell: a search may find that a launch failed. A notice of failure is
short, and its first statement speaks of nothing but the machinery.
"""

import re
import unicodedata
from functools import lru_cache

import orjson
import re2

_LONGEST_NOTICE = 400
_OPENING = 200

_LABELLED = re.compile(
    r"Error|Traceback \(most recent call last\)|\w*(?:Error|Exception):"
    r"|\W{0,3}(?:ERROR|error|오류|에러|실패|예외) ?(?:코드 ?)?(?:\(?\d{3}\)?)?[:：\]]"
)
_STATEMENT_END = re.compile(r"[:：\n(]|[.!](?!\w)| [-–—] ")
_APOLOGY = re.compile(r"^\W*(?:죄송합니다|죄송하지만|sorry)\W*")
_TROUBLE = re.compile(
    r"실패|오류|에러|장애|예외|초과|만료|거부|차단|중단|불가|타임아웃|과부하|소진|끊|점검 ?중|도달"
    r"|없|않|못[했함하]|잘못|문제가|너무 많"
    r"|\b(?:fail(?:ed|ure)|error|exceeded|expired|refused|unavailable|unreachable|unable|invalid"
    r"|timed out|timeout|could not|cannot)\b"
)
_MACHINERY = (
    r"검색|조회|요청|호출|연결|접속|서버|서비스|네트워크|인증|권한|토큰|응답|도구|엔진|시스템"
    r"|쿼리|질의|할당량|쿼터|한도|사용량|크레딧|데이터베이스|게이트웨이|타임아웃|시간 ?초과"
    r"|세션|파싱|인덱스|색인|파라미터|매개변수"
)
_MACHINERY_IN_ENGLISH = (
    r"search|query|request|call|connect|connection|server|service|network|authentication|token"
    r"|response|tool|api|http|quota|rate limit|database|gateway|fetch|timed out|timeout"
)
_MACHINE = re.compile(rf"{_MACHINERY}|\b(?:{_MACHINERY_IN_ENGLISH})(?![a-z])")
# With those two, all that a notice is made of. Korean words are known by their stems.
_FILLER = re.compile(
    r"(?:발생|처리|실행|수행|작업|결과|데이터|정보|페이지|내부|외부|일시|현재|지금|일일|월간|시간|제한|횟수"
    r"|유효|올바르|사용|이용|가져|불러|받|완료|형식|인해|인하|알|생겼|많|원격|대기|최대|허용|도중|동안|코드)\w*"
    r"|(?:키|값|웹|중|수|할|하는|중에|중입니다|되었습니다|했습니다)[가이을를은는]?|\d+\w?"
    r"|an?|the|to|is|was|has|been|be|your|this|with|while|by|of|for|web|key|limit|internal|status"
    r"|code|temporarily|currently|occurred|results?|data|page|reached|completed?|daily|unexpected"
)
_OUTRIGHT = re.compile(r"실패|오류|에러|\b(?:failed|error)\b")
_ASKS_TO_RETRY = re.compile(r"다시 시도|재시도|try again|retry")
_TO_THE_CALLER = re.compile(
    r"수 ?[가는]? ?없|못[했함하]|(?:세요|십시오|바랍니다)$|^please |\bunable\b"
)
_KNOWN_STEM = re.compile(
    r"(?:검색|실패)+(?:[가이을를은는에의로으와과도하했할함합해되됐됨된습었어다음입중겼]\w*)?"
)
_EXPLAINS = re.compile(r"\b(?:means?|how to|is an?)\b|이란|란 무엇|해결 ?방법|뜻|의미")
# Far quicker than its parts, and most texts go no further. RE2's word boundaries are not Python's.
_ANY_SIGN = re2.compile(
    re.sub(r"\\b|[$^]", "", "|".join(p.pattern for p in (_TROUBLE, _ASKS_TO_RETRY, _TO_THE_CALLER)))
)


def tells_of_failure(result: str) -> bool | None:
    """None for a short text that may be a notice of failure, and may be what was asked for."""
    opening = result[:_OPENING].lstrip()
    if _LABELLED.match(opening):
        return True
    return len(result) <= _LONGEST_NOTICE and _is_notice(result)


@lru_cache(maxsize=4096)  # several facts of a run ask about each of its results
def _is_notice(result: str) -> bool | None:
    if result.lstrip().startswith(("{", "[", '"')):
        try:
            return _is_flagged(orjson.loads(result))
        except orjson.JSONDecodeError:
            pass
    said = _APOLOGY.sub("", unicodedata.normalize("NFC", result).lower().strip())
    if not _ANY_SIGN.search(said.encode(errors="replace")):
        return False
    first = _STATEMENT_END.split(said, maxsplit=1)[0]
    speaks_to_caller = _ASKS_TO_RETRY.search(said) or _TO_THE_CALLER.search(first)
    if not (speaks_to_caller or _TROUBLE.search(said)) or _EXPLAINS.search(said):
        return False
    if _TROUBLE.search(first) and (_MACHINE.search(first) or _OUTRIGHT.search(first)):
        if not all(map(_is_of_a_notice, _words(first))):
            return None
        return not _found_nothing(first)
    return None if speaks_to_caller or _MACHINE.search(said) else False


def _is_flagged(result: object) -> bool | None:
    if isinstance(result, str):
        return tells_of_failure(result)
    if not isinstance(result, dict):
        return False
    # A `status` of "failed" may be that of the payment which was looked up.
    return bool(
        any(result.get(key) for key in ("error", "오류", "에러", "isError", "is_error"))
        or any(result.get(key) is False for key in ("success", "ok", "성공"))
        or result.get("status") == "error"
    )


def _words(statement: str) -> list[str]:
    """With each phrase that is known as a whole made one word."""
    return re.findall(r"\w+", _MACHINE.sub("검색", _TROUBLE.sub("실패", statement)))


def _is_of_a_notice(word: str) -> bool:
    return bool(_KNOWN_STEM.fullmatch(word) or _FILLER.fullmatch(word))


def _found_nothing(statement: str) -> bool:
    """A call that worked may say that there are no results, or no errors."""
    return bool(
        re.search(r"(?:결과|데이터|정보|오류|에러|문제|장애|실패)[가이는은]? ?없", statement)
    )
