"""A user's function as an experiment's agent: one that answers, or one that makes a team."""

import asyncio
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import Any

from opentelemetry import trace

from pentad.experiments.experiment import Agent
from pentad.experiments.recording import NO_SPAN, Recording, TeamResult
from pentad.integrations.autogen import is_team, trace_team
from pentad.integrations.tracing import provider
from pentad.integrations.tracing.collector import Scope, attached, within
from pentad.integrations.tracing.decorator import joined
from pentad.model.errors import InputError, MissingExtraError, described, did_you_mean
from pentad.model.run import Source

GivenAgent = str | Callable[..., Any]

_OF_AUTOGEN_EXTRA = ("autogen_agentchat", "autogen_core")
_SHAPES = (
    "An agent is a function that takes the task's input and returns the answer, or one that takes "
    "nothing and returns a fresh AutoGen team."
)


def agent_from(given: GivenAgent, option: str = "--agent") -> Agent:
    """From a function, MODULE:NAME or FILE.py:NAME. Raises InputError before anything is run."""
    module: ModuleType | None
    if isinstance(given, str):
        function, module, name = _load(given, f"{option} {given}")
    else:
        function, name = given, getattr(given, "__name__", type(given).__name__)
        module = inspect.getmodule(given)
    if is_team(function):
        raise InputError(f"{option} {name}: one team would remember earlier tasks. {_SHAPES}")
    wants_sources = _wants_sources(function)
    answer: Callable[..., Any]
    if not wants_sources and _takes(function) and not _wants_text(function):
        answer = partial(_run_team, function)
    elif wants_sources or _takes(function, "the input"):
        answer = partial(_call, function)
    else:
        raise InputError(f"{option} {name}: that cannot be called so. {_SHAPES}")
    provider.tracer()
    # A function that is passed may share its file with the script that runs it.
    code = _source_of(module if isinstance(given, str) else function)
    return Agent(
        name, f"{_place_of(module)}:{name}", partial(_recorded, answer, wants_sources), code
    )


def _source_of(code: Any) -> str:
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):  # typed at a prompt, or no plain function
        return ""


def _load(spec: str, where: str) -> tuple[Any, ModuleType, str]:
    source, _, name = spec.rpartition(":")
    if not source or not name:
        raise InputError(f"{where}: write MODULE:NAME or FILE.py:NAME, as in my_agent:answer.")
    _add_to_path(Path.cwd())
    is_file = source.endswith(".py") or "/" in source
    if is_file and not Path(source).is_file():
        raise InputError(f"{where}: there is no file {source}.")
    try:
        module = _import_file(Path(source).resolve()) if is_file else import_module(source)
    except (Exception, SystemExit) as error:
        fault = _fault(error)
        if isinstance(error, ModuleNotFoundError) and error.name in _OF_AUTOGEN_EXTRA:
            fault += f". {MissingExtraError('AutoGen', 'autogen')}"
        raise InputError(f"{where}: cannot import {source}. {fault}") from error
    found: Any = module
    for part in name.split("."):
        if not hasattr(found, part):
            known = [each for each in dir(found) if not each.startswith("_")]
            raise InputError(f"{where}: {source} has no '{name}'.{did_you_mean(part, known)}")
        found = getattr(found, part)
    return found, module, name


def _add_to_path(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_file(path: Path) -> ModuleType:
    """As Python runs a script: the files beside it can be imported."""
    _add_to_path(path.parent)
    name = path.stem
    while (loaded := sys.modules.get(name)) is not None:
        if getattr(loaded, "__file__", None) == str(path):
            return loaded
        name += "_"
    spec = spec_from_file_location(name, path)
    if spec is None or spec.loader is None:
        raise ImportError("It is no Python file.")
    module = sys.modules[name] = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _fault(error: BaseException) -> str:
    """With the last line of the user's own code that it passed."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}."
    place, step = "", error.__traceback__
    while step:
        file = Path(step.tb_frame.f_code.co_filename)
        if file.is_relative_to(Path.cwd()) and {"site-packages", "pentad"}.isdisjoint(file.parts):
            place = f"{file.relative_to(Path.cwd())}, line {step.tb_lineno}: "
        step = step.tb_next
    return place + described(error)


def _place_of(module: ModuleType | None) -> str:
    """The same for a module and its file, and on every machine."""
    file = Path(getattr(module, "__file__", None) or "/").resolve()
    if file.is_relative_to(Path.cwd()) and "site-packages" not in file.parts:
        return file.relative_to(Path.cwd()).as_posix()
    return getattr(module, "__name__", "")


def _takes(function: Any, *arguments: str, **named: object) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **named)
    except TypeError:
        return False
    except ValueError:  # a built-in with no signature
        return bool(arguments)
    return True


def _wants_text(function: Any) -> bool:
    """For one that works either way: `answer(text="")` does, `make_team(model="x")` does not."""
    first = next(iter(inspect.signature(function).parameters.values()), None)
    return _takes(function, "") and first is not None and first.default in (first.empty, "")


def _wants_sources(function: Any) -> bool:
    """Whether it has a parameter `sources`, and cannot do without."""
    return not _takes(function, "") and _takes(function, "", sources=[])


async def _recorded(
    answer: Callable[..., Any],
    wants_sources: bool,
    question: str,
    sources: list[Source],
    recording: Recording,
) -> Any:
    given = {"sources": list(map(asdict, sources))} if wants_sources else {}
    scope = Scope(recording)
    # A sampled parent, so that the application's sampler drops nothing of an experiment.
    sampled = trace.TraceFlags(trace.TraceFlags.SAMPLED)
    parent = trace.SpanContext(int(scope.trace_id, 16), int(NO_SPAN, 16), False, sampled)
    try:
        with attached(trace.set_span_in_context(trace.NonRecordingSpan(parent), within(scope))):
            return await answer(question, **given)
    finally:
        scope.is_over = True


async def _result_of(function: Any, *arguments: str, **named: object) -> Any:
    if inspect.iscoroutinefunction(function):
        return await function(*arguments, **named)
    result = await asyncio.to_thread(function, *arguments, **named)
    if inspect.isgenerator(result):
        return joined(await asyncio.to_thread(list, result))
    if inspect.isasyncgen(result):
        items = [item async for item in result]
        return items[-1] if items and _is_task_result(items[-1]) else joined(items)
    return await result if inspect.isawaitable(result) else result


async def _call(function: Any, question: str, **named: object) -> Any:
    result = await _result_of(function, question, **named)
    if is_team(result):
        return await _stream(result, question)
    if _is_task_result(result):
        return TeamResult([message.dump() for message in result.messages], result.stop_reason)
    return result


def _is_task_result(result: Any) -> bool:
    return type(result).__name__ == "TaskResult" and hasattr(result, "messages")


async def _run_team(factory: Any, question: str) -> None:
    team = await _result_of(factory)
    if not is_team(team):
        raise TypeError(f"It takes no input, and returned a {type(team).__name__}. {_SHAPES}")
    await _stream(team, question)


async def _stream(team: Any, question: str) -> None:
    """The answer is read from the team's messages, as it is from a log."""
    from autogen_core import CancellationToken

    token = CancellationToken()

    async def read() -> None:
        async for _ in trace_team(team, question, cancellation_token=token):
            pass

    reading = asyncio.create_task(read())
    try:
        await asyncio.shield(reading)
    except asyncio.CancelledError:
        token.cancel()  # without it the team would talk on to its end
        with suppress(Exception):
            await reading
        raise
