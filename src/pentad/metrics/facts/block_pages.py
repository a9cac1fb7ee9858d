"""Tell a page that turns the visitor away from a page about such pages.

A block page is short and speaks to its visitor, or is little more than a status line.
"""

import re

import re2

_HTML_READ = 200_000
_LONGEST_PAGE = 1500
_LONGEST_STATUS = 400
_OPENING = 500

_INVISIBLE = re.compile(r"<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>", re.S | re.I)
_TO_THE_VISITOR = re2.compile(
    r"(?:detected|noticed) (?:some )?(?:unusual|suspicious|automated) (?:traffic|activity)"
    r"|unusual traffic (?:from your|detected)|bots use duckduckgo"
    r"|(?:verify|verifying|confirm|prove|make sure) (?:that )?you(?: are|['’]re) (?:a |not a )?"
    r"(?:human|robot|bot)|are you a (?:robot|human)\?"
    r"|(?:please|must|need to) (?:complete|solve|enter|pass) (?:the|this|a) "
    r"(?:following )?(?:\w*captcha|security check|challenge)|captcha (?:below|to continue)"
    r"|checking (?:your browser|if the site connection)|enable javascript and cookies"
    r"|you(?: have|['’]ve) been (?:temporarily )?(?:blocked|rate.limited)"
    r"|your (?:ip|request|access)(?: address)? (?:has been|was|is) (?:temporarily )?blocked"
    r"|you (?:do not|don['’]t) have permission to access|access to this page has been denied"
    r"|비정상적인 (?:트래픽|접근|검색|요청)[이을가를]? ?(?:감지|탐지|확인)"
    r"|(?:로봇이 아님|사람인지|사람임)[을를]? ?(?:확인|증명|인증)(?:해|하세|하십|하는 중)"
    r"|로봇이 아닙니다|(?:자동 ?입력 ?방지|보안) ?문자[를]? ?입력(?:해|하세|하십)"
    r"|(?:^|[.\n] ?|귀하의 |(?:ip|사이트|페이지|서비스)\S{0,3} |정책\S{0,3} (?:의해 |따라 )?)"
    r"(?:접근|접속|요청|이용)이 (?:일시적으로 )?(?:차단|제한|거부)되었습니다"
)
_STATUS_LINE = re.compile(
    r"\W{0,5}(?:(?:http|status)\W{1,3})?(?:[45]\d\d\W{1,3})?"
    r"(?:access denied|forbidden|unauthorized|too many requests|service unavailable|blocked"
    r"|request blocked|rate.?limit(?:ed| exceeded| reached)|just a moment|attention required"
    r"|robot check|unusual traffic|(?:re)?captcha (?:required|challenge|verification(?: required)?)"
    r"|(?:re)?captcha$|접근 ?(?:거부|차단|제한)됨?|요청이 너무 많습니다|접근 권한이 없습니다)"
    r"(?![:,(| —-]{1,3}(?:an?|the) (?!request|server|page|site))"  # a title and its gloss
    r"(?:$| ?[\n.!:|,(…—-]| [45]\d\d\b| nginx| cloudflare| by | please)"
)
_EXPLAINS = re.compile(
    r"\b(?:(?<!this )is an?|means?|stands for|refers to|how to|what is|explained|such as)\b"
    r"|[\"“‘]\w[^\"”’]{5,80}[\"”’] (?:message|error|page|prompt)"
    r"|이란|란 무엇|해결 ?방법|뜻|의미|라는 (?:문구|메시지|오류)"
)


def is_block_page(text: str) -> bool:
    if "</" in text[:_HTML_READ]:
        text = _INVISIBLE.sub("\n", text[:_HTML_READ])
        text = "\n".join(filter(None, map(str.strip, text.splitlines())))
    if len(text) > _LONGEST_PAGE:
        return False
    opening = text[:_OPENING].strip().lower()
    blocks = (len(text) <= _LONGEST_STATUS and _STATUS_LINE.match(opening)) or (
        _TO_THE_VISITOR.search(opening.encode(errors="replace"))
    )
    return bool(blocks) and not _EXPLAINS.search(opening)
