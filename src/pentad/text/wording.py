"""Counts and lists, as a sentence has them."""

from collections.abc import Mapping, Sequence
from string import Formatter
from typing import Any


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class _WithNouns(Formatter):
    def format_field(self, value: Any, format_spec: str) -> str:
        is_noun = format_spec.replace(" ", "").isalpha()
        return counted(value, format_spec) if is_noun else format(value, format_spec)


def worded(template: str, parameters: Mapping[str, Any]) -> str:
    """As `str.format`, and `{n:wrong answer}` is "1 wrong answer" or "2 wrong answers"."""
    return _WithNouns().format(template, **parameters)


def listed(names: Sequence[str], most: int = 8) -> str:
    """As in "a, b and c", or "a, b and 5 more"."""
    parts = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
