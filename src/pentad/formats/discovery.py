"""Find a package's modules, so that a new reader or shape needs no entry in a list."""

import importlib
import pkgutil
from functools import cache
from types import ModuleType


@cache
def modules_in(package: str) -> list[ModuleType]:
    """In the order of their names."""
    found = pkgutil.iter_modules(importlib.import_module(package).__path__)
    return [importlib.import_module(f"{package}.{name}") for name in sorted(m.name for m in found)]
