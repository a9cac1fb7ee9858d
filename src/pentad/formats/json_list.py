"""A JSON list that is too long to hold, read an item at a time."""

from collections.abc import Callable, Iterator
from typing import Any

from pentad.formats.json_text import CutOff, check_values, past_space, value_at
from pentad.model.errors import InputError
from pentad.model.settings import Limits


class ListReader:
    """It holds the text from the item that is being read to some way past it."""

    def __init__(
        self, pieces: Iterator[str], name: str, limits: Limits, check_held: Callable[[int], None]
    ) -> None:
        self._pieces, self._name, self._limits, self._check_held = pieces, name, limits, check_held
        self._text, self._at = "", 0
        self._line, self._column = 1, 0  # of the start of the text

    def items(self) -> Iterator[Any]:
        """Of the list, or of several in a row."""
        while self._next_mark():
            self._take("[")
            mark = self._take("]") if self._next_mark() == "]" else ","
            while mark == ",":
                yield self._item()
                mark = self._take(",]")

    def _item(self) -> Any:
        may_grow = True
        while True:
            self._next_mark()
            try:
                place = (self._line, self._column)
                value, end = value_at(self._text, self._at, self._name, self._limits, *place)
                if len(self._text) - end > 2 or not may_grow:  # or a number may go on
                    self._at = end
                    return value
            except CutOff:
                if not may_grow:
                    raise
            may_grow = self._grow()

    def _take(self, marks: str) -> str:
        mark = self._next_mark()
        if not mark or mark not in marks:
            line = self._line + self._text.count("\n", 0, self._at)
            fault = f"has {mark!r} where {' or '.join(marks)} belongs" if mark else "is cut off"
            raise InputError(
                f"{self._name}, line {line}: the JSON {fault}. Mend it, or copy it again."
            )
        self._at += 1
        return mark

    def _next_mark(self) -> str:
        """The next character that is not white space. Empty at the end."""
        while True:
            self._at = past_space(self._text, self._at)
            if self._at < len(self._text) or not self._grow():
                return self._text[self._at : self._at + 1]

    def _grow(self) -> bool:
        """By half at least, so that a long item is parsed only a few times. False at the end."""
        held = size = len(self._text) - self._at
        self._check_held(held)
        last_break = self._text.rfind("\n", 0, self._at)
        self._line += self._text.count("\n", 0, self._at)
        self._column = self._at - last_break - 1 + (self._column if last_break < 0 else 0)
        parts, self._text = [self._text[self._at :]], ""
        while size <= min(held * 1.5, self._limits.document_bytes):
            if not (piece := next(self._pieces, "")):
                break
            parts.append(piece)
            size += len(piece)
        self._text, self._at = "".join(parts), 0
        check_values(self._text, f"{self._name}, line {self._line}", self._limits)
        return size > held
