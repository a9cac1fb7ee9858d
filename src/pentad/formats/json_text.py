"""JSON as programs write it: one value, one a line, or several in a row.

The standard parser is used because it reads what Python writes (NaN, lone surrogates) and keeps
long integers exact.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from pentad.model.errors import InputError, TooLargeError
from pentad.model.settings import Limits

_USUAL = Limits()
_DECODER = json.JSONDecoder(strict=False)  # a raw tab or NUL in a string has only one meaning
_PIECE = re.compile(r".{1,65536}(?:(?<=\\)\\*.?)?", re.DOTALL)  # never ends within an escape
_WORDS_START = re.compile(r"[\w.+\\-]+")  # of true, a number or an escape
_SPACE = re.compile(r"[\s\ufeff]*")


class CutOff(InputError):
    """More text might have completed the value."""


def json_values(text: str, name: str, limits: Limits, line: int = 1) -> Iterator[Any]:
    """The values in `text`, which starts at `line` of the file `name`."""
    check_values(text, f"{name}, line {line}", limits)
    position = past_space(text, 0)
    while position < len(text):
        value, end = value_at(text, position, name, limits, line)
        yield value
        position = past_space(text, end)


def value_at(
    text: str, position: int, name: str, limits: Limits, line: int, column: int = 0
) -> tuple[Any, int]:
    """With where it ends. `text` starts at `line`, after `column` characters."""
    nesting = limits.nesting
    try:
        value, end = _DECODER.raw_decode(text, position)
    except json.JSONDecodeError as error:
        raise _broken(error, name, line, column) from None
    except RecursionError:
        raise _too_deep(f"{name}, line {line}", nesting) from None
    except ValueError:
        raise InputError(
            f"{name}, line {line}: a number has thousands of digits. Put it in quotes."
        ) from None
    brackets = text.count("[", position, end) + text.count("{", position, end)
    if brackets > nesting and nests_deeper(value, nesting):
        raise _too_deep(f"{name}, line {line}", nesting)
    return value, end


def check_values(text: str, where: str, limits: Limits) -> None:
    if has_more_values(text, limits.values):
        raise TooLargeError(
            f"{where}: the JSON holds over {limits.values:,} values that must be read at once. "
            "Split it, or raise limits.document_bytes in pentad.toml."
        )


def has_more_values(text: str, most: int) -> bool:
    """Told before they are made. Each value follows a comma or opens a list or an object."""
    if len(text) <= most or sum(map(text.count, ",[{")) <= most:
        return False
    count = quotes = 0
    for piece in _PIECE.finditer(text):
        parts = piece[0].replace("\\\\", "").replace('\\"', "").split('"')
        count += sum(map("".join(parts[quotes % 2 :: 2]).count, ",[{"))
        quotes += len(parts) - 1
        if count > most:
            return True
    return False


def json_or_text(text: Any) -> Any:
    """The list or object that a string spells. Anything else is returned as it is."""
    if not isinstance(text, str) or not text.lstrip().startswith(("[", "{")):
        return text
    if has_more_values(text, _USUAL.values):
        return text
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return text
    return text if nests_deeper(value, _USUAL.nesting) else value


def nests_deeper(value: Any, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, (dict, list))
        ]
        if not level:
            return False
    return True


def past_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space is not None
    return space.end()


def _broken(error: json.JSONDecodeError, name: str, first_line: int, column: int) -> InputError:
    end = len(error.doc.rstrip())
    ends_in_a_word = end - error.pos < 12 and _WORDS_START.fullmatch(error.doc, error.pos, end)
    if error.pos >= end or ends_in_a_word or error.msg.startswith("Unterminated"):
        line = first_line + error.doc.count("\n", 0, end)
        return CutOff(
            f"{name}, line {line}: the JSON is cut off. "
            "Copy or write the file again, or remove the unfinished part."
        )
    column = error.colno + (column if error.lineno == 1 else 0)
    near = error.doc[max(0, error.pos - 20) : error.pos + 20].strip()
    return InputError(
        f"{name}, line {first_line + error.lineno - 1}, column {column}: "
        f"not valid JSON near {near!r}: {error.msg.removesuffix(' at')}. Mend it there."
    )


def _too_deep(where: str, nesting: int) -> TooLargeError:
    return TooLargeError(
        f"{where}: the JSON nests more than {nesting} levels deep. "
        "Flatten it, or raise limits.nesting in pentad.toml."
    )
