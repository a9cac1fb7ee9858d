"""What a person said of a run, a span or a thread."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from pentad.model.errors import InputError

FieldType = Literal[
    "THUMBS_RATING",
    "FIVE_STAR_RATING",
    "TEXT",
    "NUMBER",
    "FLOAT",
    "BOOLEAN",
    "CHOICE",
    "MULTIPLE_CHOICE",
]
FROM_CLIENTS = "api"  # the source of what end users said; any other is a label
RATINGS = {"THUMBS_RATING": range(2), "FIVE_STAR_RATING": range(1, 6)}
PERSON = "person-"  # and their account's number, as an author. Any other author is a key's id.


@dataclass(frozen=True, slots=True, kw_only=True)
class Annotation:
    """It is about a run, a span (with its run's id), or a thread."""

    value: Any
    field_type: FieldType = "THUMBS_RATING"
    run_id: str | None = None
    span_id: str | None = None
    thread_id: str | None = None
    name: str | None = None  # the metric or question that it answers; None for "was it good?"
    claim_id: str | None = None  # where it is about one claim of the run's answer
    claim_text: str | None = None  # which outlasts the id, when the answer is split anew
    sampled: bool | None = None  # pentad drew the item at random
    explanation: str | None = None
    expected: str | None = None  # the output, or a thread's outcome, that would have been right
    user_id: str | None = None
    source: str = FROM_CLIENTS  # where it came from: api, web, label, or a file's name
    id: str | None = None
    created_at: datetime | None = None
    author: str | None = None

    @property
    def person(self) -> str | None:
        return person_in(self.author)

    @property
    def passed(self) -> bool | None:
        """As a label: a thumb, a yes or no, or stars other than the middle three."""
        if self.field_type == "FIVE_STAR_RATING":
            return None if self.value == 3 else bool(self.value > 3)
        return bool(self.value) if self.field_type in ("THUMBS_RATING", "BOOLEAN") else None


def person_in(author: str | None) -> str | None:
    """None for a key or the command line, which may be anyone."""
    return author if author and author.startswith(PERSON) else None


def checked_value(field_type: FieldType, value: Any) -> Any:
    """The clients send every number as a float, so 4.0 is the rating 4."""
    is_number = type(value) is int or (type(value) is float and math.isfinite(value))
    if scale := RATINGS.get(field_type):
        if (is_number or field_type == "THUMBS_RATING") and value in scale:
            return int(value)
        wanted = f"a whole number from {scale[0]} to {scale[-1]}"
    elif field_type in ("NUMBER", "FLOAT"):
        if is_number:
            return value
        wanted = "a number"
    elif field_type == "BOOLEAN":
        if value in (True, False):
            return bool(value)
        wanted = "true or false"
    elif field_type == "MULTIPLE_CHOICE":
        if isinstance(value, list) and all(isinstance(choice, str) for choice in value):
            return value
        wanted = "a list of texts"
    else:
        if isinstance(value, str):
            return value
        wanted = "text"
    raise InputError(f"The value of a {field_type} annotation must be {wanted}.")
