"""A sentence kept apart from its values, so that a page can say it in Korean."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pentad.text.wording import listed, worded


@dataclass(init=False, eq=False)
class Said:
    template: str
    values: dict[str, Any]

    def __init__(self, template: str, /, **values: Any) -> None:
        self.template, self.values = template, values

    def __str__(self) -> str:
        return self.told(str, listed)

    def told(self, translate: Callable[[str], str], join: Callable[[list[str]], str]) -> str:
        """A value may be a `Said` too, or a list of them, but not in one that a server sends."""

        def said(value: Any) -> Any:
            if isinstance(value, list):
                return join(list(map(said, value)))
            return value.told(translate, join) if isinstance(value, Said) else value

        return worded(translate(self.template), {k: said(v) for k, v in self.values.items()})
