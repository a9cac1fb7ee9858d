"""Converters of attribute values. One that raises leaves its attribute as it was sent."""

import json
import re
from typing import Any

import orjson

from pentad.formats import values as v
from pentad.formats.json_text import nests_deeper
from pentad.model.case import as_text
from pentad.model.run import Source
from pentad.text.masking import storable

LONGEST_LABEL = 256
_DEEPEST = 100
_JSON_STARTS = ("{", "[", '"')
# JSON, whole or cut off; a list, a dict or an object as Python prints it; JavaScript's object.
_DUMP = re.compile(
    r"""\{\s*["'}]|\[\s*(?:[\[{"'\]]|[A-Z]\w*\()|[A-Z]\w+\(\s*(?:\w+=|\)$)|[a-z_]+=['"]"""
    r"|<[\w.]+(?:\(\w+=| object| [\w.]+ at 0x|>$|: \S+>$| \[\d+\]>$)|<class '"
    r"|\[object \w+\]|(?:null|None|undefined)$"
    r"""|(?:[A-Z][a-z]+[A-Z]\w*\(\s*["'\[{]|(?:[a-z_]\w*\.)+[A-Z]\w+\(|namespace\(|\(['{]"""
    r"|\([A-Z]\w+\(\w+=)(?s:.*)\)$|b'.*'$|[a-z_]{2,}=(?:[\[{<]|None\b|[A-Z]\w+\().* [a-z_]+="
)
# What tracers leave where they withhold a text.
_WITHHELD = re.compile(
    r"(?:__|[\[<(])(?:redacted|scrubbed|elided|omitted|hidden|filtered|masked|not.?serializable)"
    r"[^\]>)\n]{0,60}(?:__|[\]>)])|REDACTED",
    re.IGNORECASE,
)
_OBJECT = re.compile(r"[A-Z]\w+\(\s*\w+=")

amount = v.amount


def is_dump(logged: str) -> bool:
    """Whether this is a program's data, and not someone's words."""
    return _DUMP.match(logged) is not None


def is_withheld(logged: str | None) -> bool:
    return logged is not None and len(logged) < 90 and _WITHHELD.fullmatch(logged) is not None


def is_printed_object(logged: str) -> bool:
    """Someone may type JSON as their question, but this is how a tracer gives up on a request."""
    return _OBJECT.match(logged) is not None and logged.endswith(")")


def parsed(value: Any) -> Any:
    """What a string spells in JSON, if that is a list, an object or a string; else the value."""
    if type(value) is not str or not value.startswith(_JSON_STARTS):
        return value
    try:
        found = orjson.loads(value)
    except orjson.JSONDecodeError:
        try:  # Python writes NaN and lone surrogates, which orjson refuses
            found = storable(json.loads(value, strict=False))
        except (ValueError, RecursionError):
            return value
    may_be_deep = len(value) > 2 * _DEEPEST and value.count("[") + value.count("{") > _DEEPEST
    return value if may_be_deep and nests_deeper(found, _DEEPEST) else found


def text(value: Any) -> str:
    r"""As it is, but that the \uXXXX of JSON become characters, and other values become JSON."""
    if type(value) is not str:
        return as_text(value)
    return as_text(parsed(value)) if value.startswith(_JSON_STARTS) and "\\u" in value else value


def json_text(value: Any) -> str:
    """For senders that encode even plain text as JSON."""
    return text(parsed(value) if type(value) is str and value.startswith('"') else value)


def label(value: Any) -> str | None:
    """A name or an id. Some are indexed, and an index holds only short text."""
    if type(value) not in (str, int) or len(found := str(value)) > LONGEST_LABEL:
        raise ValueError("not a label")
    return found or None


def count(value: Any) -> int | None:
    return value if type(value) is int and 0 <= value < 10**12 else v.count(value)


def listed(value: Any) -> list[Any]:
    found = parsed(value)
    return list(found) if isinstance(found, list | tuple) else [found]


def texts(value: Any) -> list[str]:
    return [text(item) for item in listed(value)]


def records(value: Any) -> list[Any]:
    """A list whose items may each be JSON again."""
    return [parsed(item) for item in listed(value)]


def mapping(value: Any) -> dict[str, Any]:
    found = parsed(value)
    if not isinstance(found, dict):
        raise ValueError("not an object")
    return found


def in_order(numbered: dict[str, Any] | None) -> list[Any]:
    """The items of a list that was flattened into keys such as `name.0.role`."""
    return [numbered[key] for key in sorted(numbered, key=int)] if numbered else []


def source(place: int, id_: Any, passage: Any, metadata: Any = None) -> Source:
    """A document with no id is known by its place, from 1."""
    about = metadata if isinstance(metadata := parsed(metadata), dict) else {}
    title, url = about.get("title"), about.get("url")
    return Source(
        str(place if id_ in (None, "") else id_),
        "" if passage is None else text(passage),
        title if isinstance(title, str) else None,
        url if isinstance(url, str) else None,
    )
