"""A workbook's number, date or time as its cell shows it."""

import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache

# The formats that a workbook names by number alone. Dates in the reader's own locale are left
# out, and so are written year first.
BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{12: "# ?/?", 13: "# ??/??", 15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy"},
    **{18: "h:mm AM/PM", 19: "h:mm:ss AM/PM", 20: "h:mm", 21: "h:mm:ss", 22: "yyyy-mm-dd h:mm"},
    **{31: 'yyyy"년" mm"월" dd"일"', 32: 'h"시" mm"분"', 33: 'h"시" mm"분" ss"초"'},
    **dict.fromkeys((37, 38, 41), "#,##0"),
    **dict.fromkeys((39, 40, 43), "#,##0.00"),
    **{45: "mm:ss", 46: "[h]:mm:ss"},
}

_TOKEN = re.compile(
    r"""  "[^"]*" | [\\_*]. | \[[^\]]*\] | general | am/pm | e[+-]0+ | y+ | m+ | d+ | h+ | s+
        | a{3,4} | .""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_PLACES = ("0", "#", "?")
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_KOREAN = re.compile(r"\[\$-(?:0?412|ko-KR)\]", re.IGNORECASE)


def shown(value: float | date | time | timedelta, code: str) -> str | None:
    """None where the format says nothing of it, or depends on the value or the reader's locale."""
    if len(code) > 255 or re.search(r"\[[<>=]|\[\$-(?:F[48]00|x-sys)", code):
        return None
    sections = _sections(code)
    if not isinstance(value, int | float):
        return _moment(value, sections[0], korean=bool(_KOREAN.search(code)))
    own = sections[1] if value < 0 and len(sections) > 1 else None
    if own and any(token in ("-", "(", "\\-", "\\(") for token in own):
        return _number(-value, own)
    # A minus that only red ink shows is a minus still.
    text = _number(abs(value), sections[0])
    return f"-{text}" if text and value < 0 else text


@lru_cache(maxsize=256)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("["):  # a colour, or a currency and its locale: [$€-407]
        return token[2:-1].partition("-")[0] if token.startswith("[$") else ""
    if len(token) > 1 and token[0] in '_*"\\':
        return {'"': token[1:-1], "\\": token[1]}.get(token[0], "")
    return token


def _number(value: float, tokens: list[str]) -> str | None:
    general = [at for at, token in enumerate(tokens) if token.lower() == "general"]
    places = general or [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places or not abs(value) < 1e100:
        return None
    start, end = places[0] - (tokens[places[0] - 1 : places[0]] == ["."]), places[-1] + 1
    number = Decimal(f"{value:.15g}").scaleb(2 * tokens.count("%"))
    while tokens[end : end + 1] == [","]:  # in thousands
        number, end = number.scaleb(-3), end + 1
    pattern = tokens[start:end]
    if general:
        digits = f"{number:f}"
    elif "/" in pattern:
        digits = _fraction(number, pattern)
    elif end < len(tokens) and tokens[end].upper().startswith(("E+", "E-")):
        digits, end = f"{float(number):.{len(''.join(pattern).partition('.')[2])}E}", end + 1
    elif tokens[end : end + 1] == ["/"]:  # halves or eighths, which few use
        return None
    else:
        digits = _decimal(number, pattern)
    return "".join([*map(_literal, tokens[:start]), digits, *map(_literal, tokens[end:])]).strip()


def _fraction(number: Decimal, pattern: list[str]) -> str:
    bar = pattern.index("/")
    part = Fraction(number).limit_denominator(max(1, 10 ** (len(pattern) - bar - 1) - 1))
    if not {" ", "\\ "} & set(pattern[:bar]) or part < 1 or part.denominator == 1:
        return str(part)
    return f"{int(part)} {part % 1}"


def _decimal(number: Decimal, pattern: list[str]) -> str:
    point = pattern.index(".") if "." in pattern else len(pattern)
    left, right = pattern[:point], [token for token in pattern[point:] if token in _PLACES]
    with localcontext(rounding=ROUND_HALF_UP):
        whole, _, decimals = f"{number:{',' if ',' in left else ''}.{len(right)}f}".partition(".")
    decimals = decimals.rstrip("0").ljust(right.count("0"), "0")
    if all(token in (*_PLACES, ",") for token in left):
        whole = whole.zfill(left.count("0"))
    else:  # 000-0000-0000
        digits, parts = list(whole), []
        for token in reversed(left):
            missing = "0" if token == "0" else ""
            is_place = token in _PLACES
            parts.append(_literal(token) if not is_place else digits.pop() if digits else missing)
        whole = "".join([*digits, *reversed(parts)])
    return f"{whole}.{decimals}" if decimals else whole


def _moment(value: date | time | timedelta, tokens: list[str], *, korean: bool) -> str | None:
    if isinstance(value, timedelta):
        if value < timedelta():
            return None
        at, seconds = datetime(1900, 1, 1) + value, round(value.total_seconds())
    else:
        at = datetime.fromisoformat(
            f"1900-01-01 {value}" if isinstance(value, time) else str(value)
        )
        seconds = at.hour * 3600 + at.minute * 60 + at.second
    codes = [token.lower() for token in tokens]
    month, day = _MONTHS.split()[at.month - 1], _DAYS.split()[at.weekday()]
    halves = ("오전", "오후") if korean else ("AM", "PM")
    names = {"yy": f"{at:%y}", "yyyy": str(at.year), "mmm": month[:3], "mmmm": month}
    names |= {"ddd": day[:3], "dddd": day, "am/pm": halves[at.hour >= 12]}
    names |= {
        "aaa": "월화수목금토일"[at.weekday()],
        "aaaa": f"{'월화수목금토일'[at.weekday()]}요일",
    }
    hour = at.hour % 12 or 12 if "am/pm" in codes else at.hour
    counts = {"d": at.day, "m": at.month, "h": hour, "s": at.second}
    counts |= {"[h": seconds // 3600, "[m": seconds // 60, "[s": seconds}
    units = {n: code for n, code in enumerate(codes) if re.fullmatch(r"\[?([ymdhs])\1*\]?", code)}
    if not units or "0" in codes:  # tenths of a second
        return None
    parts, order = list(map(_literal, tokens)), [code.strip("[")[0] for code in units.values()]
    for place, (n, code) in enumerate(units.items()):
        after_hour, before_second = order[:place][-1:] == ["h"], order[place + 1 :][:1] == ["s"]
        unit = code[:2] if code[0] == "[" else code[0]
        count = at.minute if unit == "m" and (after_hour or before_second) else counts.get(unit)
        parts[n] = str(at.year if count is None else count).zfill(len(code.strip("[]")))
    return "".join(names.get(code, part) for code, part in zip(codes, parts, strict=True)).strip()
