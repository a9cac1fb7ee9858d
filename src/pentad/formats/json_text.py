"""JSON as programs write it: one value, one a line, or several in a row.

The standard parser is used because it reads what Python writes (NaN, lone surrogates) and keeps
long integers exact.
"""

import json
import re
from collections.abc import Iterator
from typing import Any

from pentad.model.errors import InputError, TooLargeError

_DECODER = json.JSONDecoder(strict=False)  # a raw tab or NUL in a string has only one meaning
_SPACE = re.compile(r"[\s\ufeff]*")


def json_values(text: str, name: str, nesting: int, line: int = 1) -> Iterator[Any]:
    """The values in `text`, which starts at `line` of the file `name`."""
    position = _past_space(text, 0)
    while position < len(text):
        try:
            value, end = _DECODER.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise _broken(error, name, line) from None
        except RecursionError:
            raise _too_deep(f"{name}, line {line}", nesting) from None
        except ValueError:
            raise InputError(
                f"{name}, line {line}: a number has thousands of digits. Put it in quotes."
            ) from None
        brackets = text.count("[", position, end) + text.count("{", position, end)
        if brackets > nesting and nests_deeper(value, nesting):
            raise _too_deep(f"{name}, line {line}", nesting)
        yield value
        position = _past_space(text, end)


def json_or_text(text: Any, nesting: int = 100) -> Any:
    """The list or object that a string spells. Anything else is returned as it is."""
    if not isinstance(text, str) or not text.lstrip().startswith(("[", "{")):
        return text
    try:
        value = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return text
    return text if nests_deeper(value, nesting) else value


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


def _past_space(text: str, position: int) -> int:
    space = _SPACE.match(text, position)
    assert space is not None
    return space.end()


def _broken(error: json.JSONDecodeError, name: str, first_line: int) -> InputError:
    end = len(error.doc.rstrip())
    if error.pos >= end or error.msg.startswith("Unterminated"):
        line = first_line + error.doc.count("\n", 0, end)
        return InputError(
            f"{name}, line {line}: the JSON is cut off. "
            "Copy or write the file again, or remove the unfinished part."
        )
    near = error.doc[max(0, error.pos - 20) : error.pos + 20].strip()
    return InputError(
        f"{name}, line {first_line + error.lineno - 1}, column {error.colno}: "
        f"not valid JSON near {near!r}: {error.msg.removesuffix(' at')}. Mend it there."
    )


def _too_deep(where: str, nesting: int) -> TooLargeError:
    return TooLargeError(
        f"{where}: the JSON nests more than {nesting} levels deep. "
        "Flatten it, or raise limits.nesting in pentad.toml."
    )
