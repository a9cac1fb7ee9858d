"""The rules and a key together, applied to a text or to a record of any shape."""

import copy
import dataclasses
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date
from functools import cache, partial
from typing import Any, Protocol

import re2

from pentad.text.masking.by_format import format_rules, literal_rule
from pentad.text.masking.by_name import (
    IN_A_VALUE,
    found_under,
    name_rule,
    sort_of,
    without_closing_marks,
)
from pentad.text.masking.found import Found, MaskRule
from pentad.text.masking.masks import MASKS, OPENING, Key, between_masks, written
from pentad.text.masking.personal import ID, is_id, personal_rules

Change = Callable[[str, str], str]  # a text, and the name that it stands under

_LEAST_TOLD_APART = 6  # characters
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_WORD = re.compile(f"{IN_A_VALUE}+")
_ODD_WORD = re.compile(  # far fewer, and so quicker to go through
    rf"(?<!{IN_A_VALUE})(?=[A-Za-z]*+[^A-Za-z\s]\S|[A-Za-z]{{5,}}+[\d@#$%^&*!]|[A-Za-z]{{20}})"
    rf"{IN_A_VALUE}{{{_LEAST_TOLD_APART},}}+"
)
_WORDS_PART = re.compile(r"[^=:/@&?*]+")
_SHORTEST_OWN = 12  # a shorter one may be a word
_MOST_PASSES = 4


class Policy(Protocol):
    def suspects(self, data: bytes) -> bool:
        """Quickly, of a text or of JSON: false only where `masked` would change nothing."""

    def masked(self, value: Any, name: str = "") -> Any: ...


class Verbatim:
    """Hides nothing. It only replaces the characters that a database cannot hold."""

    def suspects(self, data: bytes) -> bool:
        return b"\x00" in data or b"\\u0000" in data

    def masked(self, value: Any, name: str = "") -> Any:
        return _each_text(value, name, _unchanged)


class Masker:
    def __init__(
        self, key: Key, *, emails: bool = False, phones: bool = False, own: str = ""
    ) -> None:
        """`own` is a secret that this process holds, whatever it looks like."""
        self.key, self._options = key, (emails, phones, own)

    def suspects(self, data: bytes) -> bool:
        return _rules(*self._options)[1].search(data) is not None

    def masked(self, value: Any, name: str = "") -> Any:
        """A value that is a secret in one place is masked wherever else the record repeats it."""
        known: dict[str, str] = {}

        def by_rules(text: str, name: str) -> str:
            text = self._by_rules(text, name)
            known.update(shapeless_masks(text))
            return text

        value = _each_text(value, name, by_rules)
        return self.with_repeats(value, known) if known else value

    def with_repeats(self, value: Any, known: Mapping[str, str], *, plain: bool = False) -> Any:
        """Mask the words whose tags are `known`, with their kinds. A short or plain word, such
        as `admin`, mostly means something else, and is masked only if `plain` is set.
        """

        words = _WORD if plain else _ODD_WORD

        def hidden(whole: str) -> str:
            if not (plain or _is_odd(whole)):
                return whole
            for word in {without_closing_marks(whole), whole.rstrip(".:?!")}:
                if (plain or _is_odd(word)) and (tag := self.key.tag(word)).lower() in known:
                    return written(known[tag.lower()], None, tag) + whole[len(word) :]
            if _WORDS_PART.fullmatch(whole):
                return whole
            return _WORDS_PART.sub(lambda part: hidden(part[0]), whole)

        def change(text: str, name: str) -> str:
            if is_id(name):
                return text
            return between_masks(text, partial(words.sub, lambda word: hidden(word[0])))

        return _each_text(value, "", change)

    def _by_rules(self, text: str, name: str) -> str:
        if OPENING not in text and sort_of(name[-60:]):
            # This header's value may open with any word, so it is read as in a request.
            lead = f"{name[-60:]}: " if name.lower().endswith("authorization") else ""
            found = [*self._find(lead + text, name), *([] if lead else found_under(name, text))]
            text = self._replaced(lead + text, found).removeprefix(lead)
        elif not self.suspects(f"{name[-25:]} {text}".encode()):
            return text
        # A mask can uncover another secret, as when it parts a key from the number after it.
        for _ in range(_MOST_PASSES):
            before = text
            text = between_masks(text, lambda part: self._replaced(part, self._find(part, name)))
            if text == before:
                break
        return text

    def _find(self, text: str, name: str) -> Iterator[Found]:
        rules, _, by_hint = _rules(*self._options)
        for at in sorted(by_hint.Match(f"{name[-25:]} {text}".encode()) or ()):
            yield from rules[at].find(text, name)

    def _replaced(self, text: str, found: Iterable[Found]) -> str:
        """Of two that overlap, the first and longest is taken, and then the earlier rule's."""
        pieces, done = [], 0
        for each in sorted(found, key=lambda each: (each.start, -each.end)):
            if each.start >= done:
                mask = written(each.kind, each.shape, self.key.tag(each.value))
                pieces += [text[done : each.start], f'"{mask}"' if each.in_quotes else mask]
                done = each.end
        return "".join([*pieces, text[done:]])


def shapeless_masks(text: str) -> dict[str, str]:
    """The kind of each, by its tag in lower case. Their values are not found by their format."""
    masks = MASKS.finditer(text) if OPENING in text else ()
    return {mask["tag"].lower(): mask["kind"] for mask in masks if not mask["shape"]}


def _is_odd(word: str) -> bool:
    return len(word) >= 20 or (
        len(word) >= _LEAST_TOLD_APART and bool(re.search(r"[\d@#$%^&*!]", word))
    )


@cache
def _rules(emails: bool, phones: bool, own: str) -> tuple[list[MaskRule], Any, Any]:
    """The rules, a search for any of their hints, and one that tells which."""
    rules = [*format_rules(), *personal_rules(emails=emails, phones=phones), name_rule()]
    if len(own) >= _SHORTEST_OWN and own.isascii():
        rules.append(literal_rule(own))
    hints = [*(rule.hint for rule in rules), r"\x00|\\u0000|\[masked-(?:password|key)#"]
    options = re2.Options()
    options.never_capture, options.max_mem = True, 32 << 20
    by_hint = re2.Set.SearchSet(options)
    for rule in rules:
        by_hint.Add(rule.hint.encode())
    by_hint.Compile()
    return rules, re2.compile("|".join(hints).encode(), options), by_hint


def _each_text(value: Any, name: str, change: Change) -> Any:
    """A copy that JSON can hold. A record keeps its type, and an unknown type becomes its text."""
    if value is None or isinstance(value, bool | date):
        return value
    if isinstance(value, float):
        return float(value)
    if isinstance(value, int):
        if value > 99 and (changed := change(str(value), name)) != str(value):
            return changed
        return value if -(2**63) <= value < 2**64 else str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        record = copy.copy(value)
        for field in dataclasses.fields(value):
            if (held := getattr(value, field.name)) is not None:
                is_number = isinstance(held, int) and field.name != "expected"
                changed = _each_text(held, field.name, _unchanged if is_number else change)
                object.__setattr__(record, field.name, changed)
        return record
    if isinstance(value, Mapping):
        keys = (_each_text(str(key), ID, change) for key in value)
        return {
            key: _each_text(item, key, change)
            for key, item in zip(keys, value.values(), strict=True)
        }
    if isinstance(value, list | tuple):
        return [_each_text(item, name, change) for item in value]
    return change(_UNSTORABLE.sub("\ufffd", str(value)), name)


def _unchanged(text: str, name: str) -> str:
    return text
