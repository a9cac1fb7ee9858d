"""Objects written inside a text, as JSON or as Python prints them."""

import ast
import json
import re
from typing import Any

_OBJECT_START = re.compile(r'\{\s*"|\[\s*\{\s*"')
_FALSE_STARTS = 20  # each can cost a pass over the text
_LONGEST_LITERAL = 20_000
_DECODER = json.JSONDecoder(strict=False)


def python_literal(text: str) -> Any:
    """The dict or list that the whole text prints, or None. Nothing is executed."""
    text = text.strip()
    if not text.startswith(("{'", "[{'", "['")):
        return None
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError, OverflowError):
        return None


def object_in(text: str) -> Any:
    """The last object, or list of objects, in a text that may have prose and fences too."""
    found, position, false_starts = None, 0, 0
    while false_starts < _FALSE_STARTS and (start := _OBJECT_START.search(text, position)):
        try:
            found, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            position = max(start.end(), getattr(error, "pos", 0))
            false_starts += 1
    return found or (python_literal(text) if len(text) <= _LONGEST_LITERAL else None)
