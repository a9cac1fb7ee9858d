"""Secrets that are known by the name before them, as in `DB_PASS=…` and `비밀번호는 …입니다`.

The surer a name is, the less its value has to look like a secret. `Prior authorization: denied`
and `The secret: 1000 hours` have a name of the least sure kind, and are ordinary text.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any, Literal

from pentad.text.masking.found import Found, MaskRule, is_json_number, is_placeholder, is_random
from pentad.text.masking.masks import Kind

Sort = Literal["password", "key", "maybe", "token", "digits", "cookie"]


def _korean(*words: str) -> str:
    """Also as Python's JSON writer spells them."""
    escaped = (json.dumps(word)[1:-1].replace("\\", r"\\+") for word in words)
    return "|".join([*words, *escaped])


_NAMES: dict[Sort, str] = {
    "password": "pass(?:word|wd|phrase|code)|"
    + _korean("비밀번호", "비밀 번호", "비번", "패스워드"),
    "key": (
        r"(?:api|secret|private|access|account|signing|encryption|master|subscription)[ _-]?key"
        r"|(?:access|auth|refresh|session|api|bearer|bot)[ _-]?token"
        r"|(?:client|app|api|jwt|webhook|signing|consumer)[ _-]?secret"
        rf"|api ?(?:{_korean('키')})|{_korean('시크릿 키', '시크릿키', '인증키')}"
    ),
    "maybe": f"pass|pwd?|secret|{_korean('암호')}",
    "token": rf"token|authorization|auth|credentials?|key|sig|signature|{_korean('토큰')}",
    "digits": "pin(?: ?(?:code|number|번호))?|cv[vc]2?",
    "cookie": "cookies?",
}
_SORTED = re.compile(
    "(?:" + "|".join(f"(?P<{sort}>{names})" for sort, names in _NAMES.items()) + ")$", re.I
)
IN_A_VALUE = r"[!#-&*+\--:=?-Z^-_a-z~]"  # printable ASCII, less quotes, brackets and , ; \ |
_ASSIGNS = r"""\\*["'`]?[*_\]]{0,2} {0,8}(?:=>|:=|[:=：])(?:\*\*|__)?[ \t]{0,8}"""
_WHOSE = r"(?: (?:for|of|to) (?:[\w@.-]+ ){0,3}[\w@.-]+)?"
_SAYS = rf"(?:\*\*)?(?:{_WHOSE} (?:is|was):? | to |(?:{_korean(*'는은가를을')}) ?)"
_BESIDE = r" (?:\| +)?"
_VALUE = re.compile(
    r"""\[?\\"(?P<escaped>(?:[^"\\\n]|\\\\\\"|\\[^"]){1,4000}+)\\"
      | \[?"(?P<double>(?:[^"\\\n]|\\.){1,4000}+)"
      | \[?(?:'(?P<single>[^'\n]{1,4000}+)' | [“‘](?P<curly>[^”’\n]{1,200}+)[”’])
      | `(?P<code>[^`\n]{1,4000}+)`
      | (?:\*\*(?=\w))? (?P<bare>(?:(?!&\w{1,40}=)IN_A_VALUE){1,2000}+)""".replace(
        "IN_A_VALUE", IN_A_VALUE
    ),
    re.VERBOSE,
)
_COOKIE = re.compile(r"""[ "']*+[\w.$%-]{1,200}+=(?P<value>[^\s;,"'\\]{0,4096}+);?""", re.ASCII)
_MOST_COOKIES = 100  # in one header
_IDENTIFIER = re.compile(r"[\w.-]{0,40}$", re.ASCII)
_NO_SECRETS_NAME = re.compile(
    r"(?:page|next|continuation|cursor|sync|public|cache|idempotency|primary|partition|sort)"
    r"[_.-]?(?:token|key)$",
    re.IGNORECASE,
)
_TICKET = re.compile(r"\b(?i:boarding|day|season|rail|ski|parking)[ _-]?[Pp]ass$")
_NO_VALUE = re.compile(
    r"(?:true|false|yes|no|on|off|none|null|nil|undefined|n/a|required|optional|missing|invalid"
    r"|incorrect|unknown|hidden|redacted|masked|unchanged|empty|reset|changed|str|string|text|bytes"
    r"|any|필수|없음)$|.*(?:\b(?:is|must|should|cannot|not|least|too) |니다|세요)",
    re.IGNORECASE,
)
_CODE = re.compile(r"[A-Za-z_]+(?:\.[A-Za-z_]+)+$|\w*(?i:pass|pwd|key|token|Str)[A-Za-z_]*$")
_MEASURE = re.compile(  # a date, a time, a range, an amount with its unit, or a word with a number
    r"\d+(?:[-~./:+%]\d*)+(?:[A-Za-z]+|T[\d:.+Z-]+)?$|\d{1,3}[A-Za-z]{1,3}$"
    r"|[A-Za-z]+\d*-(?:\d|[a-z]+)$"
)
_COUNTED = re.compile("[년월일자회개번원명]")


@lru_cache(maxsize=4096)
def sort_of(name: str) -> Sort | None:
    """`name` may be a whole identifier, such as `AZURE_OPENAI_KEY` or `db.password`."""
    if not (ending := _SORTED.search(name)) or _NO_SECRETS_NAME.search(name):
        return None
    sort: Sort = ending.lastgroup  # type: ignore[assignment]
    stem, word = name[: ending.start()], ending[0].lower()
    is_variable = name.isupper() and stem.endswith("_")
    if sort in ("password", "key"):
        return sort
    if re.search("[A-Za-z]$", stem) and not (stem[-1].islower() and ending[0][0].isupper()):
        return None  # bypass, monkey, spin
    if is_variable and sort == "maybe":
        return "key" if word == "secret" else "password"
    if word in ("key", "sig", "signature"):  # most keys open nothing
        is_secrets = is_variable or stem.endswith(("?", "&", "Amz-", "Goog-", "service"))
        return sort if is_secrets else None
    return sort


def found_under(name: str, value: str) -> Iterator[Found]:
    """For a whole value under a key of an object. It agrees with the same object as JSON text."""
    sort = None if _TICKET.search(name[-60:]) else sort_of(name[-60:])
    if sort == "cookie":
        yield from _cookies(value, 0)
    elif sort and _is_secret(sort, value, is_stated=True):
        yield Found(0, len(value), _kind(sort), value)


def _kind(sort: Sort) -> Kind:
    return "key" if sort in ("key", "token") else "password"


def _is_secret(sort: Sort, value: str, *, is_stated: bool) -> bool:
    """`is_stated` where the value is surely data, and no word of a sentence or of a program."""
    if is_placeholder(value) or _NO_VALUE.match(value[:200]):
        return False
    if sort == "digits":
        return value.isdigit() and 3 <= len(value) <= 8
    if sort == "token":
        return len(value) >= 16 and " " not in value and is_random(value)
    if sort != "maybe" and is_stated:
        return True
    if " " in value or _MEASURE.match(value) or value.startswith(("/", "~/", "http")):
        return False
    is_odd = bool(re.search(r"\d|[@#$%^&*!]\w", value)) or is_random(value)
    if sort == "maybe":
        return is_odd and len(value) >= 6 and not value.isdigit()
    return is_odd and len(value) >= (4 if sort == "password" else 8)


def _cookies(text: str, at: int) -> Iterator[Found]:
    for _ in range(_MOST_COOKIES):
        if not (cookie := _COOKIE.match(text, at)):
            return
        value, at = cookie["value"].rstrip("."), cookie.end()
        if len(value) >= 8 and _is_secret("key", value, is_stated=False):
            yield Found(cookie.start("value"), cookie.start("value") + len(value), "key", value)
        if not cookie[0].endswith(";"):
            return


def _named(text: str, match: Any, _: str) -> Iterator[Found]:
    before = text[max(0, match.start() - 60) : match.start()]
    stem = _IDENTIFIER.search(re.sub(r"\\[nrt]", "\n", before))[0]  # type: ignore[index]
    lead = before[: len(before) - len(stem)]
    how, name = match["how"], stem + match["name"]
    sort = sort_of(lead[-1:] + name if lead.endswith(("?", "&")) else name)
    if sort is None or (name.lower() == "pass" and not match["assigns"]):
        return
    if _TICKET.search(lead + name):
        return
    if sort == "cookie":
        yield from _cookies(text, match.end() + text.startswith('\\"', match.end()))
        return
    if not (given := _value_at(text, match.end(), how)):
        return
    start, end, value, is_bare = given
    is_option = how == " " and name.startswith("--")
    if match["beside"] and not is_option:  # only the value can tell, unless this is SQL
        is_secret = sort in ("password", "key") and (
            (name.isupper() and not is_bare and _is_secret(sort, value, is_stated=True))
            or (len(value) >= 8 and _is_secret("maybe", value, is_stated=False))
        )
    elif is_bare:
        is_setting = _is_setting(name, lead, how, value, text[end : end + 2])
        is_secret = _is_secret(sort, value, is_stated=is_setting)
    else:
        is_secret = _is_secret(sort, value, is_stated=bool(match["assigns"]) or " " not in value)
    if is_secret:
        is_number = is_bare and is_json_number(text, start, end)
        yield Found(start, end, _kind(sort), value, in_quotes=is_number)


def _value_at(text: str, at: int, how: str) -> tuple[int, int, str, bool] | None:
    """Its start and end, what it means, and whether it has no quotes."""
    if not (given := _VALUE.match(text, at)) or not (group := given.lastgroup):
        return None
    (start, end), value = given.span(group), given[group]
    if how == ">" and not text.startswith("</", end):
        return None
    if group == "bare":
        value = without_closing_marks(value)
        end = start + len(value)
        is_counted = value.isdigit() and _COUNTED.match(text, end)
        return None if is_counted or text.startswith(("(", "["), end) else (start, end, value, True)
    if value[0] in " ),;]}+" and how[0] not in "\\\"'`":
        return None  # the quote closes a string, as in input("Password: ")
    for _ in range({"escaped": 2, "double": 1}.get(group, 0) if "\\" in value else 0):
        with suppress(ValueError):
            value = json.loads(f'"{value}"', strict=False)
    return start, end, value, False


def _is_setting(name: str, lead: str, how: str, value: str, after: str) -> bool:
    """Whether a bare word is a value, as in a shell, a URL, a connection string, XML or YAML."""
    if how == ">" or (how == "=" and (name.isupper() or lead.endswith(("?", "&", ";")))):
        return True
    if how.startswith('"'):
        return value.isdigit() and len(value) > 2
    if _CODE.match(value) or _MEASURE.match(value):
        return False
    if how == "=":
        return not after.startswith((",", ")"))
    is_alone = not lead.rpartition("\n")[2].strip(" \t*-") and after[:1] in ("", "\r", "\n")
    return is_alone and ":" in how


def without_closing_marks(word: str) -> str:
    return word.rstrip(".:?").removesuffix("**").rstrip(".")


def name_rule() -> MaskRule:
    names = {sort: f"(?i:{each})" for sort, each in _NAMES.items()}
    opens = r"(?:\\+t|[ \t\\*\[\x22'`“‘])*"  # in JSON, white space and quotes are escaped
    gap = rf"(?:{_ASSIGNS}|{_SAYS}|>| ){opens}"
    sure = f"{names['password']}|{names['key']}"
    hints = [
        rf"(?:{sure}|{names['maybe']}|{names['cookie']})(?:{_ASSIGNS}|>)",
        rf"(?:{sure}|{names['maybe']})(?:{_SAYS}|{_BESIDE})(?:[\\\x22'`“‘\[]|\S*[\d@#$%^&*!]|\S{{10}})",
        rf"{names['digits']}{gap}\d|{names['token']}{gap}[^\s\x22]{{16}}",
    ]
    how = rf"(?P<assigns>{_ASSIGNS}|>)|{_SAYS}|(?P<beside>{_BESIDE})"
    return MaskRule(rf"(?P<name>{'|'.join(names.values())})(?P<how>{how})", _named, "|".join(hints))
