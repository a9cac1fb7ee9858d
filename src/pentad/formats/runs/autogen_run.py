"""AutoGen's messages as a run, whether they come from a file, a trace or a live team."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.timeline import Timeline, elapsed_ms
from pentad.model.run import TOKENS_LOWER_BOUND, Run, Span, Status

_CODE_TOOL = "execute_code"
# How each kind of team picks the next speaker, by the start of its manager's default name.
_MANAGERS = {
    "RoundRobinGroupChat": "round_robin",
    "Swarm": "handoff",
    "Graph": "graph",
    "MagenticOne": "model",
}


class AutoGenRun:
    """Builds a run from dumped messages, one at a time. `run` is valid after every step.

    A malformed message raises `values.Unreadable`.
    """

    def __init__(self, run: Run | None = None) -> None:
        self.timeline = Timeline()
        self.run = run or Run()
        self.run.status, self.run.spans = "running", self.timeline.spans
        self._seen: set[str] = set()
        self._people = {"user"}
        self._selector_reply: str | None = None

    def feed(self, message: Mapping[str, Any]) -> dict[int, Span]:
        """Returns the spans that it added or changed, by their place in `run.spans`.

        A message whose id was seen before changes nothing, and nor does a streamed fragment.
        """
        type_, message_id = v.take(message, "type", v.text), v.take(message, "id", v.label)
        source = v.take(message, "source", v.label)
        if type_ is None or source is None:
            raise v.Unreadable("an AutoGen message needs 'type' and 'source'. Use message.dump().")
        if type_ == "ModelClientStreamingChunkEvent" or message_id in self._seen:
            return {}
        if message_id is not None:
            self._seen.add(message_id)
        if type_ == "UserInputRequestedEvent":
            self._people.add(source)
        if source.startswith("MagenticOneOrchestrator"):
            self._mark(TOKENS_LOWER_BOUND)

        usage = v.part(message, "models_usage")
        span = Span(
            kind="thought" if type_.endswith("Event") else "message",
            agent_name=source,
            agent_role="user" if source in self._people else None,
            input_tokens=v.take(usage, "prompt_tokens", v.count),
            output_tokens=v.take(usage, "completion_tokens", v.count),
            started_at=v.take(message, "created_at", v.moment),
            attributes=v.part(message, "metadata") or None,
        )
        self._add(type_, message, span)
        self.run.started_at = self.run.started_at or span.started_at
        return self.timeline.changes()

    def finish(self, stop_reason: str | None, status: Status = "completed") -> Run:
        """`terminated_by` stays open, since the critic's last word can outrank any stop reason."""
        self.run.status, self.run.stop_reason = status, stop_reason
        return self.run

    def _add(self, type_: str, message: Mapping[str, Any], span: Span) -> None:
        if type_ == "ToolCallRequestEvent":
            self._add_calls(v.parts(message, "content"), span)
        elif type_ == "ToolCallExecutionEvent":
            self._add_results(v.parts(message, "content"), span)
        elif type_ == "CodeExecutionEvent":
            self._add_execution(v.part(message, "result"), span)
        elif type_ == "SelectorEvent":
            self._selector_reply = v.take(message, "content", v.text)
            self._mark(TOKENS_LOWER_BOUND)
        elif type_ == "SelectSpeakerEvent":
            self._add_selection(v.take(message, "content", v.each(v.label, v.by_comma)), span)
        else:
            # A summary's `results` and a handoff's `context` repeat earlier events: text only.
            as_text = v.message_text if type_ == "MultiModalMessage" else v.text
            span.content = v.take(message, "content", as_text)
            if type_ == "HandoffMessage":
                span.kind, span.selected_next_agent = "handoff", v.take(message, "target", v.label)
            if span.kind == "thought":
                span.name = type_
            elif self.run.input is None and not span.is_agents:
                self.run.input = span.content
            self.timeline.add(span)

    def _add_calls(self, calls: list[dict[str, Any]], first: Span) -> None:
        """One model call asked for them all, so its usage goes on the first."""
        if not calls:
            self.timeline.add(first)
        for number, call in enumerate(calls):
            span = first
            if number:
                span = Span(kind="tool", agent_name=first.agent_name, started_at=first.started_at)
            span.kind, span.tool_args = "tool", call.get("arguments")
            span.call_id = v.take(call, "id", v.label)
            span.tool_name = v.take(call, "name", v.label)
            self.timeline.call(span)

    def _add_results(self, results: list[dict[str, Any]], event: Span) -> None:
        for result in results:
            content = v.take(result, "content", v.text) or ""
            span = self.timeline.answer(
                v.take(result, "call_id", v.label),
                result=None if result.get("is_error") else content,
                error=(content or "error") if result.get("is_error") else None,
                tool_name=v.take(result, "name", v.label),
                agent_name=event.agent_name,
            )
            if len(results) == 1:  # parallel calls report together, which hides each one's time
                span.latency_ms = elapsed_ms(span.started_at, event.started_at)

    def _add_execution(self, result: dict[str, Any], span: Span) -> None:
        output, code = v.take(result, "output", v.text) or "", result.get("exit_code")
        span.kind, span.tool_name = "tool", _CODE_TOOL
        self.timeline.call(span)
        error = (output or f"exit code {code}") if code else None
        self.timeline.answer(
            None, result=None if code else output, error=error, tool_name=_CODE_TOOL
        )

    def _add_selection(self, names: list[str] | None, span: Span) -> None:
        manager = span.agent_name or ""
        code = next((how for start, how in _MANAGERS.items() if manager.startswith(start)), None)
        if code is None:  # a selector's model or its function: the event does not say which
            code = "model" if self._selector_reply is not None else "selector"
            self._mark(TOKENS_LOWER_BOUND)
        span.kind, span.overhead = "selector", True
        span.selected_next_agent = ", ".join(names or []) or None
        span.selector_reason = {"reason_code": code, "summary": self._selector_reply}
        self._selector_reply = None
        self.timeline.add(span)

    def _mark(self, mark: str) -> None:
        if mark not in (self.run.marks or []):
            self.run.marks = [*(self.run.marks or []), mark]
