"""Turn what a file holds into a field's value, however a person or a program spelt it.

Each function takes a value that is not None. It returns None for "unknown", and raises
`Unreadable` rather than guess.
"""

import json
import math
import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from datetime import date, datetime
from functools import lru_cache
from typing import Any, TypeVar

from pentad.formats.json_text import json_or_text
from pentad.formats.printed import STARTS_A_LIST, printed_or_text
from pentad.model.errors import InputError, did_you_mean
from pentad.model.spelling import is_unknown, yes_or_no
from pentad.text.times import AmbiguousDate, read_time

T = TypeVar("T")
Convert = Callable[[Any], Any]

# Far above real use, and low enough that a database's sums of them cannot overflow.
LARGEST_COUNT = 10**12
LARGEST_AMOUNT = 1e15
MOST_ITEMS = 200_000  # in a list; each becomes an object of hundreds of bytes


class Unreadable(ValueError):
    """A value that its field cannot take. `path` grows as the error passes outwards."""

    def __init__(self, cause: str, *path: str | int) -> None:
        super().__init__(cause)
        self.path = list(path)

    def at(self, where: str) -> InputError:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in self.path)
        column = "".join(steps).removeprefix(".")
        return InputError(f"{where}, '{column}': {self}" if column else f"{where}: {self}")


@contextmanager
def reading(where: str) -> Iterator[None]:
    """Turns `Unreadable` into the InputError that names the place."""
    try:
        yield
    except Unreadable as error:
        raise error.at(where) from None


def within(step: str | int, convert: Callable[[Any], T | None], value: Any) -> T | None:
    """Convert the value that stands under a key or at an index."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    try:
        return convert(value)
    except Unreadable as error:
        error.path.insert(0, step)
        raise


def take(record: Mapping[str, Any], key: str, convert: Callable[[Any], T | None]) -> T | None:
    return within(key, convert, record.get(key))


def need(record: Mapping[str, Any], key: str, convert: Callable[[Any], T | None]) -> T:
    if (value := take(record, key, convert)) is None:
        raise Unreadable(f"'{key}' is missing.")
    return value


def part(record: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    """The object under these keys, one within the other; empty where it is missing."""
    found = take(record, keys[0], mapping) or {}
    return part(found, *keys[1:]) if keys[1:] else found


def parts(record: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """The list of objects under a key; empty where it is missing."""
    return take(record, key, each(mapping)) or []


def each_record(
    record: Mapping[str, Any], key: str, visit: Callable[[dict[str, Any]], object]
) -> None:
    """Visit the objects listed under a key, so that a fault in one names its index."""
    take(record, key, each(lambda item: visit(mapping(item) or {})))


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """A name without its letter case, spacing and punctuation: `Task ID` is `taskId`."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def _refuse(value: Any, wanted: str) -> Unreadable:
    return Unreadable(f"{reprlib.repr(value)} is not {wanted}.")


def anything(value: Any) -> Any:
    return value


def text(value: Any) -> str:
    """Anything but text is written as JSON."""
    if isinstance(value, str):
        return value
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value, ensure_ascii=False, default=str)


def label(value: Any) -> str | None:
    """An id or a name. Its length is bounded, since PostgreSQL indexes some of these."""
    if isinstance(value, dict | list):
        raise _refuse(value, "a name or an id")
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    name = text(value).strip()
    if len(name) > 400 and len(name.encode(errors="replace")) > 1600:
        raise Unreadable("a name or an id can be 1,600 bytes long at most. Shorten it.")
    return name or None


def boolean(value: Any) -> bool | None:
    if isinstance(value, bool):
        return value
    if is_unknown(value):
        return None
    if (meant := yes_or_no(text(value))) is not None:
        return meant
    raise _refuse(value, "true or false (yes, no, 1 and 0 will do)")


def _number(value: Any, *, whole: bool) -> int | float | None:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return value
    if is_unknown(value):
        return None
    if not isinstance(value, str):
        raise _refuse(value, "a number")
    digits = unicodedata.normalize("NFKC", value).replace("−", "-").strip().strip("$").strip()
    digits = re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", digits)
    if re.fullmatch(r"[1-9]\d{0,2}\.000" if whole else r"[1-9]\d{0,2},\d{3}", digits):
        raise Unreadable(
            f"in {value!r} the mark could set off thousands or decimals. "
            "Write thousands with no mark, and decimals with a point."
        )
    if re.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?", digits):
        digits = digits.replace(",", "")
    elif re.fullmatch(r"[+-]?[1-9]\d{0,2}(\.\d{3})+" + ("(,0+)?" if whole else r",\d+"), digits):
        digits = digits.replace(".", "")
    try:
        if re.fullmatch(r"[+-]?\d+", digits):
            return int(digits)
        return float(digits.replace(",", "."))
    except ValueError:
        raise _refuse(value, "a number") from None


def whole(lowest: int, highest: int) -> Callable[[Any], int | None]:
    def convert(value: Any) -> int | None:
        number = value if type(value) is int else _number(value, whole=True)
        if number is None:
            return None
        if not lowest <= number <= highest or number != int(number):
            raise _refuse(value, f"a whole number from {lowest:,} to {highest:,}")
        return int(number)

    return convert


def real(lowest: float, highest: float) -> Callable[[Any], float | None]:
    def convert(value: Any) -> float | None:
        number = _number(value, whole=False)
        if number is None:
            return None
        if not lowest <= number <= highest:
            raise _refuse(value, f"a number from {lowest:g} to {highest:g}")
        # PostgreSQL raises an error where a mean or a product of tiny numbers underflows.
        return float(number) if abs(number) > 1e-100 else 0.0

    return convert


count = whole(0, LARGEST_COUNT)
integer = whole(-(2**63), 2**63 - 1)
amount = real(0, LARGEST_AMOUNT)
signed = real(-LARGEST_AMOUNT, LARGEST_AMOUNT)


def duration_ms(value: Any, *, ms_each: int = 1) -> float | None:
    """A bare number counts in units of `ms_each`. Text may end in a unit of its own."""
    unit = re.fullmatch(r"(.*\d) ?(ms|s|sec|초)", value.strip()) if isinstance(value, str) else None
    if unit:
        value, ms_each = unit[1], 1 if unit[2] == "ms" else 1000
    return None if (number := amount(value)) is None else number * ms_each


def milliseconds(seconds: Any) -> float | None:
    return duration_ms(seconds, ms_each=1000)


def message_text(content: Any) -> str:
    """A chat message's content: text, or a list of parts in which an image becomes "[image]"."""
    if not isinstance(content, list):
        return text(content)
    return "\n".join(filter(None, map(_part_text, content)))


def _part_text(piece: Any) -> str:
    if not isinstance(piece, dict):
        return text(piece)
    if piece.get("type") == "reasoning":
        return ""
    return take(piece, "text", text) or (
        "" if "text" in piece else f"[{piece.get('type', 'image')}]"
    )


def one_of(*names: str, **others: str) -> Callable[[Any], Any]:
    """`others` maps further spellings to one of `names`."""
    known = {folded(name): name for name in names} | others

    def convert(value: Any) -> str | None:
        if value in names:
            return str(value)
        if is_unknown(value):
            return None
        spelt = text(value)[:100]
        if folded(spelt) not in known:
            hint = did_you_mean(spelt, names)
            raise Unreadable(f"{spelt!r} is not one of {', '.join(names)}.{hint}")
        return known[folded(spelt)]

    return convert


def moment(value: Any) -> datetime | None:
    """In UTC. A time with no zone is taken as UTC."""
    if is_unknown(value):
        return None
    spelt = text(value).strip()
    try:
        return read_time(spelt)
    except AmbiguousDate:
        raise Unreadable(
            f"{spelt!r} could be more than one date. Write year, month and day: 2026-03-31."
        ) from None
    except ValueError:
        wanted = "a date or a time, such as 2026-03-31 or 2026-03-31T14:05:00+09:00"
        raise _refuse(value, wanted) from None


def structure(value: Any) -> Any:
    """The list or object in a cell, as JSON, Python or NumPy writes it. Other values pass."""
    value = json_or_text(value)
    return printed_or_text(value) if isinstance(value, str) else value


def mapping(value: Any) -> dict[str, Any] | None:
    if type(value) is dict:
        return value
    if is_unknown(value):
        return None
    value = structure(value)
    if not isinstance(value, Mapping):
        raise _refuse(value, 'an object, such as {"key": "value"}')
    return dict(value)


def each(
    convert: Callable[[Any], T | None], split: Callable[[str], list[Any]] | None = None
) -> Callable[[Any], list[T] | None]:
    """A list, less its unknown items. `split` cuts up a cell that holds no JSON."""

    def convert_all(value: Any) -> list[T] | None:
        if is_unknown(value):
            return None
        items = structure(value)
        if not isinstance(items, list | tuple):
            broken = isinstance(items, str) and STARTS_A_LIST.match(items)
            if split is None or broken:
                raise _refuse(value, "a list. Write it as JSON")
            items = split(items) if isinstance(items, str) else [items]
        if len(items) > MOST_ITEMS:
            raise Unreadable(f"the list has over {MOST_ITEMS:,} items. Split it.")
        converted = (within(index, convert, item) for index, item in enumerate(items))
        return [item for item in converted if item is not None]

    return convert_all


def by_line(cell: str) -> list[str]:
    """Paragraphs if there are several, and otherwise lines."""
    cell = cell.strip()
    pieces = re.split(r"\n[ \t\r]*\n", cell)
    return [p.strip() for p in (pieces if len(pieces) > 1 else cell.split("\n")) if p.strip()]


def by_comma(cell: str) -> list[str]:
    return [piece.strip() for piece in re.split(r"[,;|\n\[\]]", cell) if piece.strip()]


def _is_plain(name: str) -> bool:
    return len(name) < 100 and name.isidentifier()


def fields_of(
    record: Mapping[str, Any], table: Mapping[str, tuple[str, Convert]]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The known fields of a record, converted, and the rest. `table` is by folded name."""
    known: dict[str, Any] = {}
    rest: dict[str, Any] = {}
    for key, value in record.items():
        if value is None:
            continue
        entry = table.get(key) or table.get(folded(str(key)))
        if entry is None or entry[0] in known:
            rest[key] = value
            continue
        name, convert = entry
        # Most of a large file is text that needs no converting.
        if type(value) is str and (convert is text or (convert is label and _is_plain(value))):
            known[name] = value
        elif (converted := within(key, convert, value)) is not None:
            known[name] = converted
    return known, rest


def field_table(*groups: tuple[Convert, str]) -> dict[str, tuple[str, Convert]]:
    """From pairs such as `(count, "tokens input_tokens/prompt_tokens")`: a slash adds a name."""
    return {
        spelt: (spellings.partition("/")[0], convert)
        for convert, names in groups
        for spellings in names.split()
        for name in spellings.split("/")
        for spelt in (name, folded(name))
    }
