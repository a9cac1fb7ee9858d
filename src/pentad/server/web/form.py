"""What was typed into a form and what is wrong with it, for the macros of macros/form.html."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Annotated, TypeVar

from fastapi import Depends
from starlette.datastructures import FormData, UploadFile
from starlette.requests import Request

from pentad.model.errors import InputError
from pentad.server.web.words import _, in_page_words

Word = TypeVar("Word", bound=str)

WHOLE_FORM = ""
LONGEST_TEXT = 100_000


class Form:
    """`Form({"name": "x", "active": True})` fills a form in before anything is typed."""

    def __init__(self, values: Mapping[str, object] | None = None) -> None:
        self.errors: dict[str, str] = {}
        self._data = values if isinstance(values, FormData) else _as_typed(values or {})

    def __getitem__(self, name: str) -> str:
        """As typed, and empty where nothing was."""
        return next(reversed(self.all(name)), "")

    def __contains__(self, name: str) -> bool:
        return name in self._data

    def all(self, name: str) -> list[str]:
        typed = (value for value in self._data.getlist(name) if isinstance(value, str))
        return [value.replace("\r\n", "\n") for value in typed]

    def checked(self, name: str) -> bool:
        return bool(self[name])

    def text(self, name: str, *, required: bool = False, longest: int | None = None) -> str:
        value = self[name].strip()
        if required and not value:
            self.refuse(name, _("Fill this in."))
        elif longest is not None and len(value) > longest:
            self.refuse(name, _("Use at most {n} characters.", n=f"{longest:,}"))
        return value

    def number(
        self, name: str, low: float = -math.inf, high: float = math.inf, *, required: bool = False
    ) -> float | None:
        """None where the field is empty or refused."""
        if not (typed := self.text(name, required=required)):
            return None
        try:
            value = float(typed)
        except ValueError:
            value = math.nan
        if math.isfinite(value) and low <= value <= high:
            return value
        if math.isfinite(high - low):
            self.refuse(name, _("Enter a number from {low} to {high}.", low=low, high=high))
        elif math.isfinite(low):
            self.refuse(name, _("Enter a number, {low} or more.", low=low))
        else:
            self.refuse(name, _("Enter a number."))
        return None

    def one_of(self, name: str, offered: Iterable[Word]) -> Word:
        """Raises, since no page of ours sends anything else."""
        for word in offered:
            if word == self[name]:
                return word
        raise InputError(_("Choose one from the list."))

    def rate(self, name: str) -> float:
        """From a field in per cent."""
        return round((self.number(name, 0, 100, required=True) or 0) / 100, 12)

    def file(self, name: str) -> UploadFile | None:
        """None, and refused, where none was chosen."""
        if isinstance(found := self._data.get(name), UploadFile) and found.filename:
            return found
        self.refuse(name, _("Choose a file."))
        return None

    def refuse(self, name: str, message: str) -> None:
        self.errors.setdefault(name, message)

    def check_version(self, stored: object) -> None:
        """Refuses a form that was filled in from another version than the stored one."""
        if self["version"] != str(stored):
            self.refuse(WHOLE_FORM, _("Someone else has edited this. Save again to replace that."))

    @contextmanager
    def blaming(self, name: str = WHOLE_FORM) -> Iterator[None]:
        """An InputError raised inside becomes this field's error."""
        try:
            yield
        except InputError as error:
            self.refuse(name, in_page_words(str(error)))


def percent(rate: float) -> str:
    return f"{rate * 100:.10g}"


def lines(text: str) -> list[str]:
    return [line.strip() for line in text.split("\n") if line.strip()]


def twice(values: Iterable[object]) -> list[tuple[object, object]]:
    """The options of a select whose values are their own labels."""
    return [(value, value) for value in values]


def _as_typed(values: Mapping[str, object]) -> FormData:
    pairs: list[tuple[str, str | UploadFile]] = []
    for name, value in values.items():
        for one in value if isinstance(value, list | tuple) else [value]:
            if one is not None and one is not False:
                pairs.append((name, "on" if one is True else str(one)))
    return FormData(pairs)


async def _posted(request: Request) -> Form:
    return Form(await request.form())  # parsed already, by the router's check


# Annotate a route's parameter with this to be handed what was posted.
Posted = Annotated[Form, Depends(_posted)]
