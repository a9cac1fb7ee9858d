"""`@pentad.trace`. OpenTelemetry is loaded at the first traced call, and not before."""

import inspect
from collections.abc import AsyncIterator, Callable, Generator, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, overload

from pentad.model.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from pentad.integrations.tracing.steps import TracedCall

F = TypeVar("F", bound=Callable[..., Any])
Kind = Literal["function", "agent", "llm", "tool", "retriever"]
Start = Callable[[tuple[Any, ...], dict[str, Any]], "TracedCall"]

MOST_ITEMS_KEPT = 100_000  # of what a generator yields


class Trace:
    """Record each call of a function as a step. The outermost traced call is a run.

    `collection` names a metric collection that scores the step. With `capture=False`, arguments
    and results are not recorded.
    """

    @overload
    def __call__(self, function: F, /) -> F: ...

    @overload
    def __call__(
        self,
        /,
        *,
        kind: Kind = "function",
        name: str | None = None,
        collection: str | None = None,
        capture: bool = True,
    ) -> Callable[[F], F]: ...

    def __call__(
        self,
        function: Any = None,
        /,
        *,
        kind: Kind = "function",
        name: str | None = None,
        collection: str | None = None,
        capture: bool = True,
    ) -> Any:
        if kind not in get_args(Kind):
            raise InputError(f"trace: the kinds are {', '.join(get_args(Kind))}, not {kind!r}.")
        decorate: Any = partial(self, kind=kind, name=name, collection=collection, capture=capture)
        if function is None:
            return decorate
        if isinstance(function, staticmethod | classmethod):
            return type(function)(decorate(function.__func__))
        if not callable(function) or isinstance(function, type):
            raise InputError('trace decorates a function. Name its options: @trace(kind="tool").')
        label = name or getattr(function, "__name__", type(function).__name__)
        start = _starter(function, label, kind, collection, capture)
        return wraps(function)(_wrapper_for(function)(function, start))

    def set(self, **fields: Any) -> None:
        """State what only the application knows, such as `user_id` or a model call's tokens."""
        from opentelemetry.trace import get_current_span

        from pentad.integrations.tracing.attributes import STATED, encoded

        for field, value in fields.items():
            if field not in STATED:
                raise InputError(f"trace.set has no field '{field}'.{did_you_mean(field, STATED)}")
            key, as_json = STATED[field]
            if value is not None:
                plain = value if isinstance(value, int | float) else str(value)
                get_current_span().set_attribute(key, encoded(value) if as_json else plain)

    def flush(self, timeout: float = 30.0) -> bool:
        """Wait until the runs that have ended are stored. False if they could not be."""
        from pentad.integrations.tracing.outbox import flush

        return flush(timeout)


def _starter(function: Any, name: str, kind: str, collection: str | None, capture: bool) -> Start:
    try:
        parameters = inspect.signature(function).parameters.values()
        positional = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    except ValueError:  # some built-ins have no signature
        positional = []
    fixed = {} if kind == "function" else {"confident.span.type": kind}
    if collection is not None:
        fixed["confident.span.metric_collection"] = collection

    def start(args: tuple[Any, ...], kwargs: dict[str, Any]) -> "TracedCall":
        from pentad.integrations.tracing.attributes import STATED, encoded
        from pentad.integrations.tracing.steps import TracedCall

        given = dict(zip(positional, args, strict=False)) | kwargs
        if positional[:1] in (["self"], ["cls"]):
            given.pop(positional[0], None)
        if len(args) > len(positional):
            given["args"] = args[len(positional) :]
        stated = dict(fixed)
        if capture and given:
            lone = len(given) == 1 and kind != "tool"
            stated[STATED["input"][0]] = encoded(next(iter(given.values())) if lone else given)
        return TracedCall(name, kind, stated, capture)

    return start


def _wrapper_for(function: Any) -> Callable[[Any, Start], Any]:
    if inspect.isasyncgenfunction(function):
        return _async_generator
    if inspect.isgeneratorfunction(function):
        return _generator
    return _coroutine if inspect.iscoroutinefunction(function) else _function


def _function(function: Any, start: Start) -> Any:
    def traced(*args: Any, **kwargs: Any) -> Any:
        with (step := start(args, kwargs)).calling():
            result = function(*args, **kwargs)
        step.returned(result)
        return result

    return traced


def _coroutine(function: Any, start: Start) -> Any:
    async def traced(*args: Any, **kwargs: Any) -> Any:
        with (step := start(args, kwargs)).calling():
            result = await function(*args, **kwargs)
        step.returned(result)
        return result

    return traced


# A generator's step is current only while its own code runs, and never in its consumer's.


def _generator(function: Any, start: Start) -> Any:
    def traced(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        inner = function(*args, **kwargs)
        step, resume = start(args, kwargs), partial(inner.send, None)
        with _streaming(step) as keep:
            while True:
                try:
                    with step.current():
                        keep(item := resume())
                except StopIteration as stop:
                    return stop.value
                try:
                    resume = partial(inner.send, (yield item))
                except BaseException as error:
                    resume = partial(inner.throw, error)

    return traced


def _async_generator(function: Any, start: Start) -> Any:
    async def traced(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        inner = function(*args, **kwargs)
        step, resume = start(args, kwargs), partial(inner.asend, None)
        with _streaming(step) as keep:
            while True:
                try:
                    with step.current():
                        keep(item := await resume())
                except StopAsyncIteration:
                    return
                try:
                    resume = partial(inner.asend, (yield item))
                except BaseException as error:
                    resume = partial(inner.athrow, error)

    return traced


@contextmanager
def _streaming(step: "TracedCall") -> Iterator[Callable[[Any], None]]:
    """A consumer that stops reading is no error."""
    items: list[Any] = []
    try:
        yield lambda item: items.append(item) if len(items) < MOST_ITEMS_KEPT else None
    except GeneratorExit:
        step.returned(joined(items))
        raise
    except BaseException as error:
        step.raised(error)
        raise
    step.returned(joined(items))


def joined(items: list[Any]) -> Any:
    """A stream of text is one text."""
    return "".join(items) if items and all(isinstance(item, str) for item in items) else items


trace = Trace()
