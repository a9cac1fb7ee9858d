"""A sentence kept apart from its values, so that a page can say it in Korean."""

from dataclasses import dataclass
from typing import Any

from pentad.text.wording import worded


@dataclass(init=False, eq=False)
class Said:
    template: str
    values: dict[str, Any]

    def __init__(self, template: str, /, **values: Any) -> None:
        self.template, self.values = template, values

    def __str__(self) -> str:
        return worded(self.template, self.values)
