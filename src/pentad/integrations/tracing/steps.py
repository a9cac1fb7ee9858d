"""One call of a traced function. The outermost is a run."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace

from pentad.integrations.tracing import attributes, provider
from pentad.integrations.tracing.collector import Scope, attached, scope_in, within
from pentad.integrations.tracing.outbox import outbox
from pentad.model.errors import described

_OUTPUT = attributes.STATED["output"][0]


def open_scope() -> Scope | None:
    """A task that outlives its run starts runs of its own. An experiment's does not."""
    scope = scope_in()
    return None if scope is None or (scope.is_over and scope.on_late_span) else scope


class TracedCall:
    def __init__(self, name: str, kind: str, stated: dict[str, Any], capture: bool) -> None:
        self._kind, self._capture = kind, capture
        self._own_scope = None
        if (scope := open_scope()) is None:
            scope = self._own_scope = Scope([], root_id=None)
            outbox().expect(scope)
        context = within(scope)
        self._span = provider.tracer().start_span(name, context, attributes=stated)
        self._context = trace.set_span_in_context(self._span, context)

    def current(self) -> Any:
        return attached(self._context)

    @contextmanager
    def calling(self) -> Iterator[None]:
        """As `current`, and an error ends the step."""
        try:
            with self.current():
                yield
        except BaseException as error:
            self.raised(error)
            raise

    def returned(self, result: Any) -> None:
        stated = getattr(self._span, "attributes", None) or ()
        if self._capture and result is not None and self._span.is_recording():
            if self._kind == "retriever" and (found := attributes.documents(result)):
                self._span.set_attribute("gen_ai.retrieval.documents", found)
            if _OUTPUT not in stated:
                self._span.set_attribute(_OUTPUT, attributes.encoded(result))
        self._end()

    def raised(self, error: BaseException) -> None:
        said = described(error)
        self._span.set_status(
            trace.StatusCode.ERROR, said if self._capture else type(error).__name__
        )
        self._end()

    def _end(self) -> None:
        was_sampled = self._span.is_recording()
        self._span.end()
        if self._own_scope:
            outbox().send(self._own_scope, keep=was_sampled)
