"""Other programs' logs, one module for each. A module added here is found by itself.

It has `recognises(file: InputFile) -> bool`, which looks at `file.first` (the first JSON
object), `file.members` (of a zip) or `file.head` (the first bytes), and
`read(file: InputFile) -> Iterator[Located]`. What none of them recognises is a run file.
"""

import importlib
import pkgutil
from functools import cache
from types import ModuleType


@cache
def all_readers() -> list[ModuleType]:
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [importlib.import_module(f"{__name__}.{name}") for name in names]
