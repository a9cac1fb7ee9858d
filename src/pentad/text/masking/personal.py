"""Numbers and addresses that are a person's: cards and national ids, emails and phones."""

import re
from collections.abc import Iterator
from typing import Any

from pentad.text.masking.found import EDGE, Found, MaskRule, is_json_number, zeroed
from pentad.text.masking.masks import Kind

ID = "id"  # as a text's name: it is looked up by, and stays as it is if it is all digits

_CARD = r"[2-69]\d{3}(?:\d{9,15}|[ -]\d{4}[ -]\d{4}[ -]\d{4}|[ -]\d{6}[ -]\d{4,5})"
# Visa, Mastercard, American Express, Diners, JCB, Discover and UnionPay, and Korea's own.
_ISSUED = re.compile(
    r"(?:4\d|5[1-5]|2[2-7]|35|6[0245]|94)\d{14}|3[47]\d{13}|3[068]\d{12}|(?:4\d|62)\d{17}"
)
_BORN = r"\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_RESIDENT = rf"{_BORN}(?: ?- ?| )?[1-8]\d{{6}}"
_SOCIAL = r"\d{3}-\d\d-\d{4}"
_ID_NAMES = r"(?:\b|_)(?:ssn|rrn)|social[ _]security|resident[ _]?(?:reg|n|id)|주민|외국인 ?등록"
_PHONE = (
    r"\+\d{1,3}(?:[ .-]?\(?\d{1,4}\)?)(?:[ .-]?\d{2,4}){2,4}"
    r"|01[016789][ .-]?\d{3,4}[ .-]?\d{4}|0(?:2|[3-7]\d)[.)-] ?\d{3,4}[.-]\d{4}"
    r"|(?:1-)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[.-])\d{3}[.-]\d{4}"
)
_EMAIL = r"[A-Za-z0-9][\w.%+-]*@[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}"

_NAMED: dict[Kind, re.Pattern[str]] = {
    "card": re.compile(r"card|visa|amex|\bpan\b|카드", re.IGNORECASE),
    "national-id": re.compile(_ID_NAMES, re.IGNORECASE | re.ASCII),
}
# One number in ten passes a checksum, so what it is called counts too.
_CALLED_OTHERWISE = re.compile(
    r"(?:(?<![a-z])(?:(?:uu)?ids?|order|tracking|invoice|serial|part|sku|isbn|ean|imei|barcode"
    r"|ticket|case|docket|reference|timestamp)|(?-i:[a-z](?:Ids?|Uuids?))"
    r"|주문|송장|법인|상품|바코드|예약|접수|사건)"
    r"(?:[ _]?(?:number|no|code|is|(?:등록)? ?번호[는은가]?))*[\W_]{0,6}$",
    re.IGNORECASE,
)
_GOES_ON = re.compile(r"[0-9A-Za-z]|[.,-]\d")
_GOES_BACK = re.compile(r"(?:\d[.,]|[0-9A-Za-z]-|[/_$€£₩])$")


def _number(text: str, match: Any, name: str, kind: Kind, *, is_sure: bool) -> Iterator[Found]:
    """One that is not sure by its form counts only where it is named."""
    start, end = match.span(1)
    before = text[max(0, start - 40) : start]
    if _GOES_ON.match(text, end) or _GOES_BACK.search(before):
        return  # a part of a longer number or name
    if match[1] == text and (text.isdigit() or not is_id(name)):
        before = name
    is_named = kind in _NAMED and _NAMED[kind].search(before[-25:])
    if is_named or (is_sure and not _CALLED_OTHERWISE.search(before)):
        is_number = is_json_number(text, start, end)
        yield Found(start, end, kind, match[1], zeroed(match[1]), is_number)


def is_id(name: str) -> bool:
    return bool(re.search(r"(?:^|_|\.)(?:uu)?ids?$|[a-z](?:Id|Uuid)s?$", name[-20:]))


def _card(text: str, match: Any, name: str) -> Iterator[Found]:
    digits = [int(each) for each in match[1] if each.isdigit()]
    luhn = sum(digits[-1::-2]) + sum(sum(divmod(2 * each, 10)) for each in digits[-2::-2])
    is_years = re.fullmatch(r"(?:20\d\d ?){4}", match[1])
    if luhn % 10 == 0 and not is_years:
        is_issued = bool(_ISSUED.fullmatch("".join(map(str, digits))))
        yield from _number(text, match, name, "card", is_sure=is_issued)


def _resident(text: str, match: Any, name: str) -> Iterator[Found]:
    """Those issued since 2020 have no checksum."""
    yield from _number(text, match, name, "national-id", is_sure="-" in match[1])


def _social(text: str, match: Any, name: str) -> Iterator[Found]:
    is_issued = re.fullmatch(r"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}", match[1])
    if int(re.sub(r"\D", "", match[1])):
        yield from _number(text, match, name, "national-id", is_sure=bool(is_issued))


def _phone(text: str, match: Any, name: str) -> Iterator[Found]:
    if 9 <= sum(map(str.isdigit, match[1])) <= 15:
        yield from _number(text, match, "", "phone", is_sure=True)


def _email(text: str, match: Any, name: str) -> Iterator[Found]:
    start, end = match.span(1)
    is_login = text.endswith("://", 0, start) or match[1].startswith("git@")
    if not is_login and not match[1].endswith((".png", ".jpg", ".svg", ".webp")):  # logo@2x.png
        yield Found(start, end, "email", match[1], re.sub(r"[^@.]", "x", match[1][:300]))


def personal_rules(*, emails: bool, phones: bool) -> list[MaskRule]:
    edge = EDGE.replace("A-Za-z]", "A-Za-z.]", 1) + r"|\D\."  # not a fraction's digits
    named = rf"(?i:{_ID_NAMES}|\\[nt]ssn)\D{{0,60}}\d{{3}}"
    rules = [
        MaskRule(f"{EDGE}({_CARD})", _card, rf"(?:{edge}){_CARD}\b"),
        MaskRule(f"{EDGE}({_RESIDENT})", _resident, rf"{_BORN} ?- ?[1-8]\d{{6}}|{named}"),
        MaskRule(
            rf"{EDGE}({_SOCIAL}|\d{{3}} \d\d \d{{4}}|\d{{9}})\b", _social, f"{_SOCIAL}|{named}"
        ),
    ]
    if emails:
        rules.append(MaskRule(f"{EDGE}({_EMAIL})", _email, r"@[A-Za-z0-9-]+\."))
    if phones:
        rules.append(MaskRule(f"{EDGE}({_PHONE})", _phone, f"{EDGE}(?:{_PHONE})"))
    return rules
