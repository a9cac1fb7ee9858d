"""Values that several forms take, as people type them."""

from collections.abc import Iterable

from pentad.server.web.form import Form

LONGEST_TEXT = 100_000


def percent(rate: float) -> str:
    return f"{rate * 100:.10g}"


def rate_in(form: Form, name: str) -> float:
    """From a field in per cent."""
    return round((form.number(name, 0, 100, required=True) or 0) / 100, 12)


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def twice(values: Iterable[object]) -> list[tuple[object, object]]:
    """The options of a select whose values are their own labels."""
    return [(value, value) for value in values]
