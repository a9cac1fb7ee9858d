"""Other tools' rows, whatever file holds them. A module added here is found by itself.

It has `recognises(columns) -> bool`, which gets the columns' names by their folded names, and
`read(row) -> Translated`. It may have `LISTS`, the paths at which a JSON document lists such rows,
and `prepared(rows, hold)`, which is handed all the rows first, and calls `hold` before it keeps
them in memory. Any other row is the run file's.
"""

from collections.abc import Mapping
from functools import lru_cache
from types import ModuleType
from typing import Any

from pentad.formats.discovery import modules_in
from pentad.formats.values import folded


def all_shapes() -> list[ModuleType]:
    return modules_in(__name__)


def shape_of(row: Any) -> ModuleType | None:
    return _shape_for(tuple(row)) if isinstance(row, Mapping) else None


@lru_cache(maxsize=256)
def _shape_for(names: tuple[Any, ...]) -> ModuleType | None:
    if not all(isinstance(name, str) for name in names):
        return None
    columns = {folded(name): name for name in names}
    return next((shape for shape in all_shapes() if shape.recognises(columns)), None)
