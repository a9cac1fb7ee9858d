"""Read a filter as people type it, and check one however it came.

What could be meant in two ways is refused, since a misread condition would quietly match nothing.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from pydantic import TypeAdapter, ValidationError

from pentad.figures.figure import all_figures
from pentad.formats.json_text import json_or_text
from pentad.model.case import as_text
from pentad.model.errors import InputError, did_you_mean
from pentad.model.filter import (
    CONDITIONS,
    LONGEST_KEY,
    ORDERS,
    SIGNS,
    Condition,
    Filter,
    Group,
    number_of,
)
from pentad.model.names import name_key
from pentad.model.problems import problems, refusal
from pentad.model.rule import NOUNS
from pentad.model.score import Target
from pentad.store.runs.categories import CATEGORIES

MOST_CONDITIONS = 100
MOST_VALUES = 5000  # in all; a database takes some 30,000 in one query
LONGEST_VALUE = 2000

_SEARCHES = ("contains", "doesnotcontain")
_BY_SIGN = {sign: condition for condition, sign in SIGNS.items()}
_BY_SIGN |= {each.lower(): each for each in CONDITIONS}
_SAME_SIGNS = {"==": "=", "===": "=", "<>": "!=", "!==": "!=", "≠": "!=", "in": "=", "not in": "!="}
_SAME_SIGNS |= {"=>": ">=", "≥": ">=", "=<": "<=", "≤": "<="}
_SIGN = re.compile(r"!?[=<>~≠≤≥]+")
_WORDS = sorted(filter(str.islower, [*_BY_SIGN, *_SAME_SIGNS]), key=len, reverse=True)
_SIGN_IN_WORDS = re.compile(rf"(?<=\s)({'|'.join(_WORDS)})(?!\S)", re.IGNORECASE)
_JOIN = re.compile(r"(?<!\S)(and|or|\|)(?!\S)|(&&|\|\|)", re.IGNORECASE)
_QUOTES = {'"': '"', "'": "'", "“": "”", "‘": "’"}
# Only at the start of a value, so that the apostrophe in Bob's is none.
_OPENING = re.compile(rf"(?<![^\s=<>~≠≤≥,(\[])[{''.join(_QUOTES)}]")
_HIDDEN = re.compile(r"\0(\d+)\0")
_QUOTE_IT = "If that is all one value, put it in quotes."


def parse_filter(
    lines: Iterable[str], target: Target, place: str = "Line {number}, {line!r}"
) -> Filter | None:
    """From lines such as `environment = production`, all of which must hold, or from JSON.

    `place` is how an error names its line.
    """
    lines = list(lines)
    if (whole := "\n".join(lines).strip()).startswith("{"):
        try:
            return checked_filter(TypeAdapter(Filter).validate_python(json_or_text(whole)), target)
        except ValidationError as error:
            raise refusal("The filter's JSON", problems(error.errors())) from None
    every, groups = [], []
    for number, line in enumerate(map(str.strip, lines), start=1):
        with _at(place.format(number=number, line=line[:100])):
            group = _group(line, target) if line else Group(filters=[])
        if group.operator == "AND":
            every += group.filters
        else:
            groups.append(group)
    return checked_filter(Filter(groups=[Group(filters=every), *groups]), target)


@contextmanager
def _at(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{place}: {error}") from None


def _group(line: str, target: Target) -> Group:
    bare, quoted = _without_quoted(line)
    joins = {
        "OR" if found[0].lower() in ("or", "|", "||") else "AND" for found in _JOIN.finditer(bare)
    }
    if len(joins) > 1:
        raise ValueError(
            "it mixes AND with OR. Give each OR a line of its own: all lines must hold."
        )
    parts = _JOIN.split(bare)[::3]
    if len(parts) > 1 and not all(map(_sign_in, parts)):
        raise ValueError(
            "AND and OR go between whole conditions. "
            f"For any of several values, write them with commas. {_QUOTE_IT}"
        )
    conditions = [_checked(_condition(part, quoted), target) for part in parts]
    return Group(operator=next(iter(joins), "AND"), filters=conditions)


def _without_quoted(line: str) -> tuple[str, list[str]]:
    """The line with a number in the place of each quoted text, and those texts."""
    line, bare, quoted, at = line.replace("\0", "\ufffd"), "", list[str](), 0
    while opening := _OPENING.search(line, at):
        if (end := line.find(_QUOTES[opening[0]], opening.end())) < 0:
            raise ValueError(f"the quote {opening[0]} is not closed.")
        bare += f"{line[at : opening.start()]}\0{len(quoted)}\0"
        quoted.append(line[opening.end() : end])
        at = end + 1
    return bare + line[at:], quoted


def _sign_in(part: str) -> re.Match[str] | None:
    return _SIGN.search(part) or _SIGN_IN_WORDS.search(part)


def _condition(part: str, quoted: list[str]) -> Condition:
    found = _sign_in(part)
    sign = found and _SAME_SIGNS.get(found[0].lower(), found[0].lower())
    if not found or sign not in _BY_SIGN:
        raise ValueError(
            f"it needs one of the signs {' '.join(SIGNS.values())}, "
            "as in environment=production or metadata.tier>=2."
        )
    name, listed = part[: found.start()].strip(), part[found.end() :].strip()
    if listed[:1] + listed[-1:] in ("[]", "()"):
        listed = listed[1:-1]
    after_a_break = re.split(r"[\s,;&|]", listed, maxsplit=1)[1:]
    if "\0" in name or any(map(_SIGN.search, after_a_break)):
        raise ValueError(f"write a name, a sign and a value, with AND before the next. {_QUOTE_IT}")
    if re.search(r"\d,\d{3}(?!\d)", listed):
        raise ValueError("write a number with no commas, and a list with a space after each.")
    values = [each for typed in listed.split(",") for each in _values(typed.strip(), quoted)]
    values = values if sign == "is between" else list(dict.fromkeys(values))
    category, _, key = name.partition(".")
    value = values if values[1:] else values[0]
    return Condition(category=category, condition=_BY_SIGN[sign], value=value, key=key)


def _values(typed: str, quoted: list[str]) -> list[str]:
    if hidden := _HIDDEN.fullmatch(typed):
        return [quoted[int(hidden[1])]]
    if "\0" in typed or typed.endswith(";") or "; " in typed:
        raise ValueError(f"put a comma between values, and nothing else. {_QUOTE_IT}")
    if typed in ("null", "NULL", "None"):
        raise ValueError(f'write "is empty" or "is not empty", or else "{typed}" in quotes.')
    # JSON has only true, but a program may also have sent the word as text.
    return [typed, typed.lower()] if typed.lower() in ("true", "false") else [typed]


def checked_filter(given: Filter | None, target: Target) -> Filter | None:
    """In the one spelling that is stored, or None if it has no condition. Raises InputError."""
    if given is None:
        return None
    conditions = given.conditions
    # Each text that is looked for is a search of its own.
    size = sum(len(one.texts) if name_key(one.condition) in _SEARCHES else 1 for one in conditions)
    if size > MOST_CONDITIONS or sum(len(one.texts) for one in conditions) > MOST_VALUES:
        raise InputError(
            f"A filter can have {MOST_CONDITIONS} conditions or texts to look for, "
            f"and {MOST_VALUES:,} values in all."
        )
    groups = []
    for g, group in enumerate(given.groups):
        checked = []
        for n, one in enumerate(group.filters):
            with _at(f"filters.groups[{g}].filters[{n}]"):
                checked.append(_checked(one, target))
        with _at(f"filters.groups[{g}].operator"):
            groups.append(Group(operator=_one_of(group.operator, ("AND", "OR")), filters=checked))
    with _at("filters.operator"):
        operator = _one_of(given.operator, ("AND", "OR"))
    groups = [group for group in groups if group.filters]
    return Filter(operator=operator, groups=groups) if groups else None


def _one_of(given: str, known: Iterable[str], advice: str = "") -> str:
    said = given[:200]
    if found := next((name for name in known if name_key(name) == name_key(said.strip())), None):
        return found
    hint = did_you_mean(said, known)
    raise ValueError(f"'{said}' is not offered.{hint}{advice} Use one of: {', '.join(known)}.")


def _checked(one: Condition, target: Target) -> Condition:
    if one.category in all_figures() and not one.key:
        one = replace(one, category="Figure", key=one.category)
    name = _one_of(one.category, CATEGORIES, " A key of the metadata is written metadata.KEY.")
    category, key = CATEGORIES[name], one.key or None
    if category.of_thread and target != "thread":
        raise ValueError(f"{name} is a thread's, not a {NOUNS[target]}'s.")
    if category.has_key != bool(key):
        example = {"Score": "Faithfulness", "Figure": "avg_cost"}.get(name, "tier")
        raise ValueError(
            f"{name} takes no key." if key else f"{name} needs a key, as in {name}.{example}."
        )
    if key and len(key) > LONGEST_KEY:
        raise ValueError(f"a key can have {LONGEST_KEY} characters.")
    if name == "Figure":
        key = _one_of(str(key), all_figures())
    one = replace(one, category=name, condition=_one_of(one.condition, CONDITIONS), key=key)
    return replace(one, value="" if one.condition.endswith("empty") else _checked_value(one))


def _checked_value(one: Condition) -> object:
    category, is_list = CATEGORIES[one.category], isinstance(one.value, list)
    values = one.value if is_list else [one.value]
    if not values or "" in values or not all(isinstance(v, str | int | float) for v in values):
        raise ValueError("give a text, a number, or a list of them. For none, use 'is empty'.")
    texts = list(map(as_text, values))
    if max(map(len, texts)) > LONGEST_VALUE:
        raise ValueError(f"a value can have {LONGEST_VALUE:,} characters.")
    wanted = 2 if one.condition == "Is between" else 1 if one.condition in ORDERS else None
    if wanted and not (category.is_number or category.has_key):
        raise ValueError(f"{one.category} is no number, so '{one.condition}' cannot hold.")
    if category.is_number and name_key(one.condition) in _SEARCHES:
        raise ValueError(f"{one.category} is a number, so it contains no text. Use =, < or >.")
    not_numbers = (wanted or category.is_number) and None in map(number_of, texts)
    if not_numbers or wanted not in (None, len(texts)):
        raise ValueError(f"give {'two numbers' if wanted == 2 else 'a number'}, with no unit.")
    is_share = one.category == "Figure" and all_figures()[str(one.key)].unit in ("share", "score")
    if (is_share or one.category == "Score") and not all(0 <= float(t) <= 1 for t in texts):
        raise ValueError(f"{one.key} goes from 0 to 1, so write 80% as 0.8.")
    if category.words:
        texts = [_one_of(text, category.words) for text in texts]
    return texts if is_list else texts[0] if isinstance(one.value, str | bool) else one.value
