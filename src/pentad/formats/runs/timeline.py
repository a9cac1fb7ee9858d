"""Put a log's steps in order, and pair each tool call with its result."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from pentad.formats.json_text import json_or_text
from pentad.model.run import Span


def elapsed_ms(start: datetime | None, end: datetime | None) -> float | None:
    return (end - start).total_seconds() * 1000 if start and end and end >= start else None


class Timeline:
    """Numbers steps as they are added. A call and its result are one span with two numbers."""

    def __init__(self) -> None:
        self.spans: list[Span] = []
        self._changed: list[int] = []
        # The places of unanswered calls, by id or, for those that have none, by tool.
        self._by_id: defaultdict[str, list[int]] = defaultdict(list)
        self._by_tool: defaultdict[str | None, list[int]] = defaultdict(list)
        self._seq = 0

    def add(self, span: Span) -> Span:
        self._seq += 1
        span.seq = self._seq
        self._changed.append(len(self.spans))
        self.spans.append(span)
        if span.input_tokens is not None or span.output_tokens is not None:
            span.tokens = span.tokens or (span.input_tokens or 0) + (span.output_tokens or 0)
        return span

    def call(self, span: Span) -> Span:
        """Add a call that awaits its result. Arguments in a JSON string are parsed."""
        span.tool_args = json_or_text(span.tool_args)
        self._waiting(span.call_id, span.tool_name).append(len(self.spans))
        return self.add(span)

    def answer(
        self,
        call_id: str | None,
        *,
        result: str | None = None,
        error: str | None = None,
        tool_name: str | None = None,
        **of_lone_result: Any,
    ) -> Span:
        """Give a result to the latest unanswered call with its id, or with its name if no id.

        A result whose call the log does not hold becomes a span with the fields `of_lone_result`.
        """
        waiting = self._waiting(call_id, tool_name)
        if not waiting and call_id is None and tool_name is None:
            waiting = max(self._by_tool.values(), key=lambda calls: calls[-1:])
        if waiting:
            position = waiting.pop()
        else:
            position = len(self.spans)
            self.add(Span(kind="tool", call_id=call_id, **of_lone_result))
        span = self.spans[position]
        self._seq += 1
        span.result_seq = self._seq
        span.tool_name = span.tool_name or tool_name
        span.tool_result, span.tool_error = result, error
        self._changed.append(position)
        return span

    def first_request(self) -> str | None:
        """What the user said first."""
        said = (span.content for span in self.spans if span.agent_role == "user")
        return next(filter(None, said), None)

    def changes(self) -> dict[int, Span]:
        """The spans added or answered since this was last called, by their place in `spans`."""
        changed, self._changed = self._changed, []
        return {position: self.spans[position] for position in sorted(changed)}

    def _waiting(self, call_id: str | None, tool_name: str | None) -> list[int]:
        return self._by_tool[tool_name] if call_id is None else self._by_id[call_id]
