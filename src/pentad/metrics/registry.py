"""Where metrics are registered, found and run. Built-in and users' metrics share one path."""

import asyncio
import hashlib
import importlib
import inspect
import math
import pkgutil
import threading
import typing
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from typing import Any, overload

from pentad.judges.judge import Judge, JudgeBusyError, JudgeError, Prompt, Reply
from pentad.metrics.definition import Metric, read_signature
from pentad.model.case import Case
from pentad.model.errors import BusyError, InputError, NotFoundError, PentadError, did_you_mean
from pentad.model.names import name_key
from pentad.model.score import Axis, Failed, Result, Scored, Skipped
from pentad.model.settings import Settings
from pentad.model.support import Verifier

ENTRY_POINT = "pentad.metrics"

_metrics: dict[str, Metric] = {}
_loading = threading.RLock()


@dataclass(frozen=True, slots=True)
class MetricJudge:
    """What a metric's `judge` parameter receives: a judge, and whether reasons are wanted."""

    judge: Judge
    include_reason: bool = True

    @property
    def name(self) -> str:
        return self.judge.name

    async def ask(self, prompt: Prompt, reply: type[Reply]) -> Reply:
        return await self.judge.ask(prompt, reply)


@overload
def metric(function: Callable[..., Any], /) -> Metric: ...
@overload
def metric(
    function: str | None = None,
    /,
    *,
    name: str | None = None,
    axis: Axis = "outcome",
    version: int | str | None = None,
    multi_turn: bool | None = None,
    threshold: float = 0.5,
    calls: int = 1,
    check: Callable[[Mapping[str, Any]], None] | None = None,
) -> Callable[[Callable[..., Any]], Metric]: ...
def metric(function: Any = None, /, **options: Any) -> Any:
    """Make a function a metric that a collection can name.

    Its parameters name the fields it needs, and keyword-only ones are its arguments. It may be
    async, and returns a bool, a number from 0 to 1, or Scored, Skipped or Failed.
    """
    if callable(function):
        return register(_describe(function, **options))
    if function is not None:
        options["name"] = function
    return lambda decorated: register(_describe(decorated, **options))


def _describe(
    function: Callable[..., Any],
    *,
    name: str | None = None,
    axis: Axis = "outcome",
    version: int | str | None = None,
    multi_turn: bool | None = None,
    **options: Any,
) -> Metric:
    name = name or str(getattr(function, "__name__", type(function).__name__))
    if axis not in (axes := typing.get_args(Axis)):
        raise InputError(f"Metric {name}: the axis '{axis}' is none of {', '.join(axes)}.")
    builtin = (getattr(function, "__module__", None) or "").startswith("pentad.")
    signature = read_signature(function, name)
    return Metric(
        name=name,
        function=function,
        version=str(version or (1 if builtin else _digest_of_code(function))),
        axis=axis,
        multi_turn="turns" in signature["needs"] if multi_turn is None else multi_turn,
        description=" ".join((inspect.getdoc(function) or "").split("\n\n")[0].split()),
        builtin=builtin,
        **signature,
        **options,
    )


def _digest_of_code(function: Callable[..., Any]) -> str:
    """So that an edited function scores its cases again."""
    try:
        source = inspect.getsource(function)
    except (OSError, TypeError):  # typed at a prompt, or no plain function
        code = getattr(function, "__code__", None)
        source = repr((code.co_code, code.co_consts, code.co_names) if code else function)
    return hashlib.sha256(source.encode(errors="replace")).hexdigest()[:8]


def register(new: Metric) -> Metric:
    """Add a metric. It replaces a user's metric of that name, as a notebook cell run again does."""
    if not new.builtin:
        _load_builtins()
    if (old := _metrics.get(new.name)) and old.builtin:
        raise InputError(
            f"'{new.name}' is a built-in metric. Give yours another name: @metric(name=...)."
        )
    _metrics[new.name] = new
    return new


@cache
def _load_builtins() -> None:
    package = importlib.import_module("pentad.metrics")
    for module in pkgutil.walk_packages(package.__path__, "pentad.metrics."):
        importlib.import_module(module.name)


@cache
def broken_plugins() -> dict[str, str]:
    """Load the installed metrics, and say why any could not be. These leave the others usable."""
    _load_builtins()
    broken = {}
    for entry in entry_points(group=ENTRY_POINT):
        try:
            loaded = entry.load()  # a module's decorated functions register as it is imported
            if inspect.isfunction(loaded):
                metric(name=entry.name)(loaded)
        except Exception as error:
            broken[entry.name] = f"{entry.value} did not load: {type(error).__name__}: {error}"
    return broken


def all_metrics() -> list[Metric]:
    """Built-in, installed and decorated metrics, by name."""
    with _loading:
        broken_plugins()
    return sorted(_metrics.values(), key=lambda each: (each.name.islower(), each.name.casefold()))


def find_metric(name: str) -> Metric:
    """The metric of that name. Raises NotFoundError with the nearest name."""
    known = all_metrics()
    if name in _metrics:
        return _metrics[name]
    for each in known:
        if name_key(each.name) == name_key(name):
            return each
    broken = "".join(f" The plugin {why}." for why in broken_plugins().values())
    hint = did_you_mean(name, _metrics) or " `pentad metrics` lists them."
    raise NotFoundError(f"There is no metric '{name}'.{hint}{broken}")


async def run_metric(
    metric: Metric,
    case: Case,
    *,
    judge: Judge | None = None,
    verifier: Verifier | None = None,
    settings: Settings | None = None,
    arguments: Mapping[str, Any] | None = None,
    include_reason: bool = True,
) -> Result:
    """One metric on one case. Whatever goes wrong with this case alone is a Failed.

    What would stop any case is raised: InputError for wrong arguments or no judge,
    the store's BusyError, and any PentadError that the judge or the verifier raises.
    """
    parsed = metric.check_arguments(arguments)
    if foregone := metric.foregone(case):
        return foregone
    if metric.judged and judge is None and not (metric.verified and verifier):
        raise InputError(f"{metric.name} needs a judge. Pass --judge or set PENTAD_JUDGE.")
    supplies = {
        "case": case,
        "judge": judge and MetricJudge(judge, include_reason),
        "verifier": verifier,
        "settings": settings or Settings(),
    }
    given = {name: supplies[name] for name in metric.supplied}
    try:
        result = _as_result(await _call(metric, metric.fields_of(case) | given | parsed))
    except (JudgeBusyError, BusyError):
        raise
    except JudgeError as error:
        return Failed(str(error), error.raw)
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError):
            return Failed(f"{metric.name}: {error}")
        if isinstance(error, PentadError) and (metric.judged or metric.verified):
            raise
        return Failed(f"{metric.name} raised {type(error).__name__}: {error}")
    if isinstance(result, Scored) and not include_reason:
        return replace(result, reason=None)
    return result


async def _call(metric: Metric, keywords: dict[str, Any]) -> object:
    if metric.builtin or inspect.iscoroutinefunction(metric.function):
        returned = metric.function(**keywords)
    else:  # a user's function may block, and the other cases should not wait for it
        returned = await asyncio.to_thread(metric.function, **keywords)
    return await returned if inspect.isawaitable(returned) else returned


def _as_result(returned: object) -> Result:
    if isinstance(returned, Skipped | Failed):
        return returned
    value: Any = returned.value if isinstance(returned, Scored) else returned
    if not hasattr(value, "__float__"):  # many times quicker than isinstance with SupportsFloat
        return Failed(
            f"The metric returned {type(value).__name__}. It should return a bool, a number "
            "from 0 to 1, or Scored, Skipped or Failed."
        )
    number = float(value)
    if math.isnan(number):
        return Failed("The metric returned NaN, which is no score.")
    if not 0 <= number <= 1:
        return Failed(f"The metric returned {number:g}. A score lies between 0 and 1.")
    if isinstance(returned, Scored):
        return Scored(number, returned.reason, returned.verdicts)
    return Scored(number)


def axis_of(metric: str) -> Axis:
    """Of a built-in metric by its exact name. Any other counts towards the outcome."""
    return _builtin_axes().get(metric, "outcome")


@cache
def _builtin_axes() -> dict[str, Axis]:
    return {metric.name: metric.axis for metric in all_metrics()}
