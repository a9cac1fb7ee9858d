"""Gather the spans that start inside a run, whichever library makes them."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from opentelemetry import context as contexts
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import ReadableSpan, Span, SpanProcessor

from pentad.experiments.recording import NO_SPAN, Recording
from pentad.formats.otlp.raw import RawSpan

MOST_SPANS = 20_000  # of one run, besides its root

_SCOPE = contexts.create_key("pentad.scope")
_MUTED = contexts.create_key("pentad.muted")


@dataclass(eq=False)
class Scope:
    """A run that is being recorded. Its spans get one trace id, even where AutoGen starts many."""

    recording: Recording
    root_id: str | None = NO_SPAN  # None until the first span, which is then the root
    trace_id: str = field(default_factory=lambda: secrets.token_hex(16))
    span_ids: set[str] = field(default_factory=set)
    is_over: bool = False
    on_late_span: Callable[[RawSpan], None] | None = None

    def adopt(self, span: Span) -> str | None:
        """Returns the span's parent within this run."""
        own = span.get_span_context()
        assert own is not None
        span_id, parent = f"{own.span_id:016x}", span.parent and f"{span.parent.span_id:016x}"
        self.span_ids.add(span_id)
        if self.root_id is not None:
            return parent if parent and parent in self.span_ids else self.root_id
        # One trace of the application's, such as a request's, can hold several runs.
        trace_id = f"{own.trace_id:032x}"
        self.root_id, self.trace_id = span_id, trace_id[:16] + span_id if parent else trace_id
        return None


def scope_in(context: Context | None = None) -> Scope | None:
    found = contexts.get_value(_SCOPE, context) or contexts.get_value(_SCOPE)
    return found if isinstance(found, Scope) else None


def is_wanted(context: Context | None) -> bool:
    scope = scope_in(context)
    muted = contexts.get_value(_MUTED, context)
    return scope is not None and not (contexts.get_value(_MUTED) if muted is None else muted)


def within(scope: Scope, *, muted: bool = False) -> Context:
    """The current context, inside a run. A wrapped team mutes spans: they repeat its stream."""
    return contexts.set_value(_MUTED, muted, contexts.set_value(_SCOPE, scope))


@contextmanager
def attached(context: Context) -> Iterator[None]:
    token, is_here = contexts.attach(context), True
    try:
        yield
    except GeneratorExit:
        # An abandoned coroutine is closed by the garbage collector, in some other context.
        is_here = contexts.get_current() is context
        raise
    finally:
        if is_here:
            contexts.detach(token)


class Collector(SpanProcessor):
    def __init__(self) -> None:
        self._open: dict[int, tuple[Scope, str | None]] = {}

    def on_start(self, span: Span, parent_context: Context | None = None) -> None:
        scope = scope_in(parent_context) if is_wanted(parent_context) else None
        if scope and span.context and len(scope.span_ids) <= MOST_SPANS:
            self._open[span.context.span_id] = (scope, scope.adopt(span))

    def on_end(self, span: ReadableSpan) -> None:
        if not span.context or (found := self._open.pop(span.context.span_id, None)) is None:
            return
        scope, parent_id = found
        raw = RawSpan(
            scope.trace_id,
            f"{span.context.span_id:016x}",
            parent_id,
            span.name,
            span.start_time or 0,
            span.end_time or 0,
            dict(span.attributes or {}),
            span.resource.attributes,
            span.status.status_code is trace.StatusCode.ERROR,
            span.status.description or "",
            [(event.name, dict(event.attributes or {})) for event in span.events],
        )
        if not scope.is_over:
            scope.recording.append(raw)
        elif scope.on_late_span:
            scope.on_late_span(raw)
