"""The words that a text is matched on: content words cut to a stem, and numbers by value."""

import re
import unicodedata
from itertools import pairwise

_STEM_LETTERS = 5
_UNSPACED = "가-힣ぁ-ヿ一-鿿"
_TOKEN = re.compile(
    rf"(?P<number>\d{{1,3}}(?:,\d{{3}})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?)"
    rf"|(?P<unspaced>[{_UNSPACED}]+)"
    rf"|[^\W\d_{_UNSPACED}]+"
)
_ACCENT = re.compile("[\u0300-\u036f]")
_STOP_WORDS = frozenset(
    """a about after all also although an and any are as at be because been before being between
    both but by can could did do does during each for from had has have he her here him his how
    however i if in into is it its may me might more most my of on or other our over s she should
    so some such t than that the their them then there these they this those through thus to under
    up us was we were what when where which while who whom whose will with would you your
    """.split()  # noqa: SIM905
)
_NUMBER_WORDS = {
    word: str(value)
    for value, words in [
        *enumerate(
            """zero one,first two,second three,third four,fourth five,fifth six,sixth seven,seventh
            eight,eighth nine,ninth ten,tenth eleven twelve thirteen fourteen fifteen sixteen
            seventeen eighteen nineteen twenty""".split()  # noqa: SIM905
        ),
        *zip(
            range(30, 100, 10),
            ["thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"],
            strict=True,
        ),
    ]
    for word in words.split(",")
}
_SHORT_MONTHS = {
    "jan": "janua", "feb": "febru", "mar": "march", "apr": "april", "jun": "june", "jul": "july",
    "aug": "augus", "sep": "septe", "sept": "septe", "oct": "octob", "nov": "novem", "dec": "decem",
}  # fmt: skip


def terms(text: str) -> list[str]:
    """In order, with repeats. Korean, Japanese and Chinese give each two neighbouring letters."""
    plain = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
    found = []
    for token in _TOKEN.finditer(plain.casefold()):
        word = token[0]
        if token["number"]:
            whole, _, fraction = word.replace(",", "").partition(".")
            found.append(f"{whole.lstrip('0') or 0}.{fraction}".rstrip("0").rstrip("."))
        elif token["unspaced"]:
            found += [first + second for first, second in pairwise(word)] or [word]
        elif word not in _STOP_WORDS:
            found.append(_NUMBER_WORDS.get(word) or _SHORT_MONTHS.get(word) or _stem(word))
    return found


def _stem(word: str) -> str:
    singular = word[:-1] if len(word) > 3 and word[-1] == "s" and word[-2] != "s" else word
    return singular[:_STEM_LETTERS]
