"""Counts and lists, as a sentence has them."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str], most: int = 8) -> str:
    """As in "a, b and c", or "a, b and 5 more"."""
    parts = [*names[:most], f"{len(names) - most:,} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
