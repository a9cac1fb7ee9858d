"""Listen on the application's tracer provider, or stand in for one until it sets its own."""

import threading
from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.trace import SpanProcessor, TracerProvider
from opentelemetry.util._decorator import _agnosticcontextmanager

from pentad.integrations.tracing.collector import Collector, is_wanted

_NOTHING = trace.NoOpTracer()


class _StandIn(TracerProvider):
    def __init__(self) -> None:
        super().__init__(shutdown_on_exit=False)
        super().add_span_processor(_collector)
        self.has_listeners = False

    def add_span_processor(self, span_processor: SpanProcessor) -> None:
        self.has_listeners = True
        super().add_span_processor(span_processor)

    def get_tracer(self, *names: Any, **options: Any) -> trace.Tracer:
        return _Follower(self, super().get_tracer(*names, **options), names, options)


class _Follower(trace.Tracer):
    """Libraries keep their tracers. This one moves on to a provider that is set later."""

    def __init__(self, stand_in: _StandIn, own: trace.Tracer, names: Any, options: Any) -> None:
        self._stand_in, self._own = stand_in, own
        self._names, self._options = names, options

    def start_span(self, name: str, context: Context | None = None, *more: Any, **rest: Any) -> Any:
        return self._tracer(context).start_span(name, context, *more, **rest)

    @_agnosticcontextmanager  # as on any tracer, it also decorates functions, sync or async
    def start_as_current_span(
        self, name: str, context: Context | None = None, *more: Any, **rest: Any
    ) -> Iterator[trace.Span]:
        with self._tracer(context).start_as_current_span(name, context, *more, **rest) as span:
            yield span

    def _tracer(self, context: Context | None) -> trace.Tracer:
        provider = trace.get_tracer_provider()
        if provider is not self._stand_in:
            tracer()  # which listens there too
            return provider.get_tracer(*self._names, **self._options)
        return self._own if self._stand_in.has_listeners or is_wanted(context) else _NOTHING


_collector = Collector()
_lock = threading.RLock()
_listened: WeakSet[trace.TracerProvider] = WeakSet()
_current: tuple[trace.TracerProvider, trace.Tracer] | None = None


def tracer() -> trace.Tracer:
    """pentad's own, on whatever provider is the global one now."""
    global _current
    if _current is None or _current[0] is not trace.get_tracer_provider():
        with _lock:
            _current = _join(trace.get_tracer_provider())
    return _current[1]


def _join(provider: trace.TracerProvider) -> tuple[trace.TracerProvider, trace.Tracer]:
    if isinstance(provider, trace.ProxyTracerProvider):
        # `set_tracer_provider` works once in a process, and that once is the application's.
        provider = trace._TRACER_PROVIDER = _StandIn()
    elif not hasattr(provider, "add_span_processor"):  # nobody can listen to it
        return provider, TracerProvider.get_tracer(_StandIn(), "pentad")
    elif not isinstance(provider, _StandIn) and provider not in _listened:
        _listened.add(provider)
        provider.add_span_processor(_collector)
    return provider, provider.get_tracer("pentad")
