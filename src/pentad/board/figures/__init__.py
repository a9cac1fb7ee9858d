"""Every figure. A module in this package adds its own by listing them in `FIGURES`."""

import importlib
import pkgutil
from functools import cache

from pentad.board.figure import AXES, Figure
from pentad.model.errors import InputError, did_you_mean


@cache
def all_figures() -> dict[str, Figure]:
    """By name, in the order of the axes."""
    names = sorted((module.name for module in pkgutil.iter_modules(__path__)), key=_axes_first)
    modules = [importlib.import_module(f"{__name__}.{name}") for name in names]
    figures: list[Figure] = [figure for module in modules for figure in module.FIGURES]
    figures.sort(key=lambda figure: list(AXES).index(figure.axis))
    return {figure.name: figure for figure in figures}


def _axes_first(module: str) -> tuple[bool, str]:
    return (module not in AXES, module)


def find_figure(name: str) -> Figure:
    if name not in all_figures():
        hint = did_you_mean(name, all_figures())
        raise InputError(f"There is no figure '{name}'.{hint} `pentad board --all` lists them.")
    return all_figures()[name]
