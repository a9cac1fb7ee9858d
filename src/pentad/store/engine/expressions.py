"""SQL on JSON and text that means the same on both databases.

None of it calls back into Python: on a busy server, each row would wait for the interpreter.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from pentad.text.masking import mask

Sql = sa.ColumnElement[Any]

_NUMBER = r"^\s*[+-]?([0-9]{1,100}\.?[0-9]{0,100}|\.[0-9]{1,100})([eE][+-]?[0-9]{1,2})?\s*$"
# No path of SQLite's can hold a quote. For such a key, path and document spell it otherwise.
_RESPELT = ((r"\\", r"\u005c"), (r"\"", r"\u0022"))


class _Either(FunctionElement[Any]):
    inherit_cache = True


@compiles(_Either)
def _one_of_two(element: _Either, compiler: Any, **options: Any) -> str:
    sqlite, postgresql = element.clauses
    chosen = sqlite if compiler.dialect.name == "sqlite" else postgresql
    return f"({compiler.process(chosen, **options)})"


def either(*, sqlite: Sql, postgresql: Sql) -> Sql:
    return _Either(sqlite, postgresql)


def among(key: Sql, keys: Sequence[int]) -> Sql:
    """As IN, with one parameter however many they are."""
    listed = orjson.dumps(keys).decode()
    elements = sa.func.json_each(_as_is(listed)).table_valued("value")
    array = sa.cast(_as_is(f"{{{listed[1:-1]}}}"), sa.ARRAY(sa.BigInteger))
    return either(
        sqlite=key.in_(sa.select(elements.c.value)),
        postgresql=key == sa.any_(array),
    )


class _Elements(FunctionElement[Any]):
    inherit_cache = True
    name = "elements"


@compiles(_Elements)
def _elements(element: _Elements, compiler: Any, **options: Any) -> str:
    function = "json_each" if compiler.dialect.name == "sqlite" else "json_array_elements"
    return f"{function}({compiler.process(element.clauses, **options)})"


def _as_is(text: str) -> Sql:
    """Masked already, if it needs to be."""
    return sa.literal(text, sa.Text)


def _sqlite_path(document: Sql, keys: Sequence[str]) -> tuple[Sql, Sql]:
    labels = [orjson.dumps(mask(key)).decode()[1:-1] for key in keys]
    if '"' in "".join(keys):
        for escape, other in _RESPELT:
            document = sa.func.replace(document, escape, other)
            labels = [label.replace(escape, other) for label in labels]
    return document, _as_is("$" + "".join(f'."{label}"' for label in labels))


def _postgresql_member(document: Sql, keys: Sequence[str]) -> Sql:
    for key in keys:
        document = sa.func.json_object_field(document, _as_is(mask(key)))
    return document


def kind_at(document: Sql, *keys: str) -> Sql:
    """What stands under these keys, one within the other: "array", "object", another word, or
    null where nothing does.
    """
    return either(
        sqlite=sa.func.json_type(*_sqlite_path(document, keys)),
        postgresql=sa.func.json_typeof(_postgresql_member(document, keys)),
    )


def list_at(document: Sql, *keys: str) -> Sql:
    """The JSON list under these keys. Anything else there is put into a list."""
    within, path = _sqlite_path(document, keys)
    member = _postgresql_member(document, keys)
    itself = either(sqlite=sa.func.json_extract(within, path), postgresql=member)
    # Given two paths, SQLite returns a list, with each value as it was written.
    twice = sa.func.json_extract(within, path, path)
    wrapped = either(sqlite=twice, postgresql=sa.func.json_build_array(member))
    listed: Sql = sa.case((kind_at(document, *keys) == "array", itself), else_=wrapped)
    for escape, other in reversed(_RESPELT) if within is not document else ():
        listed = either(sqlite=sa.func.replace(listed, other, escape), postgresql=listed)
    return listed


class Elements:
    """A row for each element of a JSON list."""

    def __init__(self, listed: Sql) -> None:
        self.rows = _Elements(listed).table_valued("value", "type", joins_implicitly=True)
        value = self.rows.c.value
        kind = either(sqlite=self.rows.c.type, postgresql=sa.func.json_typeof(value))
        # Text without its quotes, null for null, and anything else as JSON.
        self.text = either(
            sqlite=sa.case((kind.in_(["true", "false"]), kind), else_=sa.cast(value, sa.Text)),
            postgresql=value.op("#>>")(sa.literal_column("'{}'")),
        )
        digits = either(sqlite=value, postgresql=self.text)
        self.number = sa.case((kind.in_(["integer", "real", "number"]), sa.cast(digits, sa.Double)))
        self.object = sa.case((kind == "object", value))


def number_in(text: Sql) -> Sql:
    """Null unless the text is a number. An id such as 12e456 is none."""
    # To compare it with a number, SQLite converts a text only if all of it is one.
    whole = sa.cast(text, sa.Numeric) == text
    is_number = either(
        sqlite=whole & ~text.bool_op("GLOB")("*[eE]*[0-9][0-9][0-9]*"),
        postgresql=text.bool_op("~")(_NUMBER),
    )
    return sa.case((is_number, sa.cast(text, sa.Double)))


def contains(text: Sql, part: str) -> Sql:
    """In any letter case, whatever the database's locale, and composed or decomposed."""
    return sa.or_(*(_contains(text, each) for each in spellings_of(part)))


def spellings_of(part: str) -> list[str]:
    forms = (unicodedata.normalize(form, mask(part)) for form in ("NFC", "NFD"))
    return sorted({each.casefold() for each in (mask(part), *forms)})


def _contains(text: Sql, part: str) -> Sql:
    if "ss" in part:
        text = sa.func.replace(text, "ß", "ss")
    if all(letter.isascii() or letter not in _cases() for letter in part):
        pattern = _as_is("%" + re.sub("[/%_]", r"/\g<0>", part) + "%")
        return either(sqlite=text.like(pattern, "/"), postgresql=text.ilike(pattern, "/"))
    cased = [f"[{_cases()[letter]}{letter}]" if letter in _cases() else "" for letter in part]
    glob = (c or re.sub(r"[*?\[]", r"[\g<0>]", p) for c, p in zip(cased, part, strict=True))
    regex = (c or re.escape(p) for c, p in zip(cased, part, strict=True))
    return either(
        sqlite=text.bool_op("GLOB")(_as_is(f"*{''.join(glob)}*")),
        postgresql=text.bool_op("~")(_as_is("".join(regex))),
    )


@cache
def _cases() -> dict[str, str]:
    """For each folded letter, the others that fold to it."""
    others = defaultdict[str, str](str)
    for letter in map(chr, range(0x10000)):
        if (folded := letter.casefold()) != letter:
            others[folded] += letter
    return dict(others)
