"""What a figure is. The terminal, JSON, pages, gates, metrics, views and docs all read this."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache, cached_property
from typing import Any, Literal

from pentad.figures.terms import ALWAYS, Number, Predicate, fact
from pentad.model.errors import InputError, did_you_mean
from pentad.model.facts import FACT_TYPES
from pentad.model.score import Axis

Better = Literal["higher", "lower"]
Unit = Literal["share", "score", "tokens", "usd", "ms", "number"]
Method = Literal[
    "rate",  # how many of some trials
    "score",  # a mean of values from 0 to 1
    "mean",  # a mean or ratio of amounts
    "count",  # how many runs
    "total",  # a sum of amounts
    "median",
    "p95",
]
Count = Callable[[Predicate], int]  # of the runs that meet it

PERCENTILES: dict[Method, float] = {"median": 0.5, "p95": 0.95}
AXES: dict[Axis, str] = {
    "outcome": "Was it right?",
    "cost": "What did it take?",
    "efficiency": "Did it end cleanly?",
    "grounding": "Does it rest on real material?",
    "verification": "Does the system know when it is wrong?",
}
# Where nothing grades the traffic, its crashes alone would make a pass rate of 0. So in production
# these facts are unknown until some run has a graded answer.
GRADE_FACTS = frozenset({"success", "false_approval", "verify_absent_fail"})
GRADED_ANSWER = fact.success.known & ~fact.errored.is_true


@dataclass(frozen=True)
class Formula:
    """The sum of `values` over the sum of `out_of`, in the runs that know both and meet `where`."""

    values: Number | Predicate
    _: KW_ONLY
    out_of: Number | None = None  # where it is not one per run
    where: Predicate = ALWAYS
    if_any: Predicate = ALWAYS  # it is not measured unless some run meets this
    if_none: Predicate | None = None  # nor if some run meets this
    by_task: Literal["any", "all"] | None = None  # a task counts once, as 1 if so many attempts are

    @cached_property
    def known(self) -> Predicate:
        known = self.where & self.values.known
        return known if self.out_of is None else known & self.out_of.known

    def applies(self, count: Count) -> bool:
        """To the runs that `count` counts among."""
        is_wanted = self.if_any is ALWAYS or count(self.if_any) > 0
        return is_wanted and (self.if_none is None or not count(self.if_none))

    @cached_property
    def facts(self) -> set[str]:
        return (
            self.known.facts
            | self.if_any.facts
            | (ALWAYS if self.if_none is None else self.if_none).facts
        )


@dataclass(frozen=True, kw_only=True)
class Figure:
    name: str
    label: str = ""
    axis: Axis
    better: Better | None = None  # None where neither direction is
    meaning: str
    needs: str = ""  # what would supply it; completes "needs …"
    formula: Formula
    method: Method = "rate"
    unit: Unit = "share"

    on_board: bool = True
    headline: bool = False
    stands_in: bool = False  # a headline of traffic, which is seldom graded
    beside: str | None = None  # the figure that this one is held against, and shown with
    echoes: bool = False  # often moves exactly as the pass rate does, and then adds nothing
    by_verifier: bool = False  # rests on a verifier's verdicts
    remark: Callable[[Count], str] | None = None  # said beside the value

    metric: str | None = None  # the name by which a collection holds each run to it
    optional: bool = False  # a run that records everything may have none: it had no critic, say
    presumed: bool = False  # to name its metric is to say that `if_any` holds

    # For gates. A run that is `due` and not measured lacks something.
    due: Predicate = ALWAYS
    rests_on: Number | None = None  # what measured runs know, where the formula does not show it
    of_grades: bool = False  # a grader's error is an error of this figure
    of_claims: bool = False  # due only on answers that claim something, and in the sample

    @cached_property
    def counted(self) -> Predicate:
        """The runs that enter it. A share leaves out those that had no trial."""
        known, trials = self.formula.known, self.formula.out_of
        is_share = self.method in ("rate", "score")
        return known & (trials > 0) if is_share and trials is not None else known


_defined: dict[str, Figure] = {}


def figure(label: str, **traits: Any) -> Callable[[Callable[[], Formula]], Figure]:
    """Make a function a figure: its name, its docstring as the meaning, and its formula."""

    def define(function: Callable[[], Formula]) -> Figure:
        name, meaning = function.__name__, inspect.getdoc(function) or ""
        return _add(Figure(name=name, label=label, meaning=meaning, formula=function(), **traits))

    return define


def fact_as_metric(name: str, axis: Axis, meaning: str) -> None:
    """For collections alone: the board shows this fact otherwise, or not at all."""
    made = Figure(name=name, axis=axis, meaning=meaning, formula=Formula(getattr(fact, name)))
    if FACT_TYPES[name] is not bool:
        made = replace(made, method="mean", unit="number")
    _add(replace(made, metric=name, on_board=False))


def _add(new: Figure) -> Figure:
    if _defined.setdefault(new.name, new) is not new:
        raise ValueError(f"There is a figure '{new.name}' already.")
    return new


@cache
def defined_figures() -> list[Figure]:
    """In the order of the axes, and within one as they are written."""
    library = importlib.import_module("pentad.figures.library")
    others = sorted(module.name for module in pkgutil.iter_modules(library.__path__))
    for module in (*AXES, *others):
        importlib.import_module(f"{library.__name__}.{module}")
    return [each for axis in AXES for each in _defined.values() if each.axis == axis]


@cache
def all_figures() -> dict[str, Figure]:
    """Those of the board, by name."""
    return {each.name: each for each in defined_figures() if each.on_board}


def find_figure(name: str) -> Figure:
    if name not in all_figures():
        hint = did_you_mean(name, all_figures())
        raise InputError(f"There is no figure '{name}'.{hint} `pentad board --all` lists them.")
    return all_figures()[name]
