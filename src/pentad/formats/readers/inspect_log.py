"""Inspect AI logs, as one JSON document or as an `.eval` archive with a member for each sample."""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any

from pentad.formats import values as v
from pentad.formats.input_file import InputFile
from pentad.formats.runs.chat import AGENT, add_message
from pentad.formats.runs.timeline import Timeline
from pentad.model.run import REPORTED, Located, Run, Span

_HEADERS = ("header.json", "_journal/start.json")  # an interrupted log has only the second
_LETTER_GRADES = {"C": True, "I": False, "P": False, "N": False}


def recognises(file: InputFile) -> bool:
    if any(name in file.members for name in _HEADERS):
        return True
    return file.first.keys() >= {"version", "eval"} and isinstance(file.first["eval"], dict)


def read(file: InputFile) -> Iterator[Located]:
    for header, sample, where in _samples(file):
        with v.reading(where):
            run = _run(v.mapping(sample) or {}, header)
        yield Located(run, where)


def _samples(file: InputFile) -> Iterator[tuple[dict[str, Any], Any, str]]:
    if file.is_zip:
        first = next(name for name in _HEADERS if name in file.members)
        header = v.mapping(file.json_member(first)) or {}
        for name in file.members:
            if name.startswith("samples/") and name.endswith(".json"):
                yield header, file.json_member(name), f"{file.name}, {name}"
    for _, document in file.records():
        log = v.mapping(document) or {}
        for number, sample in enumerate(v.parts(log, "samples"), 1):
            yield log, sample, f"{file.name}, sample {number}"


def _run(sample: dict[str, Any], header: dict[str, Any]) -> Run:
    about = v.part(header, "eval")
    generation = v.part(about, "model_generate_config") | v.part(header, "plan", "config")
    timeline = _Transcript(sample).timeline
    target = sample.get("target")
    if isinstance(target, list) and len(target) == 1:
        target = target[0]
    run = Run(
        task_id=v.take(sample, "id", v.label),
        attempt=v.take(sample, "epoch", v.whole(1, v.LARGEST_COUNT)),
        team=v.take(about, "solver", v.label),
        model_name=v.take(about, "model", v.label),
        temperature=v.take(generation, "temperature", v.amount),
        seed=v.take(generation, "seed", v.integer),
        max_messages=v.take(v.part(about, "config"), "message_limit", v.count),
        input=sample["input"] if isinstance(sample.get("input"), str) else timeline.first_request(),
        output=v.take(v.part(sample, "output"), "completion", v.text) or None,
        expected=target or None,
        spans=timeline.spans,
        started_at=v.take(sample, "started_at", v.moment),
        latency_ms=v.take(sample, "total_time", v.milliseconds),
        name=v.take(about, "task", v.text),
        metadata=dict(v.part(sample, "metadata")) or None,
    )
    if not any(span.tokens is not None for span in run.spans):
        _add_totals(run, v.part(sample, "model_usage"))
    _add_ending(run, sample)
    if run.status == "completed":
        _add_grade(run, v.part(sample, "scores"), v.part(header, "results", "headline"))
    return run


def _add_totals(run: Run, by_model: dict[str, Any]) -> None:
    """For a log that kept no model events."""
    if usages := [usage for model in by_model if (usage := _usage(v.part(by_model, model)))]:
        run.input_tokens = sum(usage["input_tokens"] for usage in usages)
        run.output_tokens = sum(usage["output_tokens"] for usage in usages)


def _add_ending(run: Run, sample: dict[str, Any]) -> None:
    run.terminated_by = "finished"
    if limit := v.part(sample, "limit"):
        run.terminated_by = "max_messages" if limit.get("type") in ("message", "turn") else "other"
        run.stop_reason = f"{limit.get('type')} limit {limit.get('limit')}"
    if error := v.part(sample, "error"):
        run.status, run.terminated_by = "crashed", "error"
        run.stop_reason = v.take(error, "message", v.text)


def _add_grade(run: Run, scores: dict[str, Any], headline: dict[str, Any]) -> None:
    """The headline scorer decides, or else the first. Partial credit is no pass."""
    if not scores:
        return
    values = {name: v.part(scores, name).get("value") for name in scores}
    run.metadata = {**(run.metadata or {}), "inspect_scores": values}
    scorer = next((name for name in values if name == headline.get("scorer")), next(iter(values)))
    value, run.graded_by = values[scorer], REPORTED
    if isinstance(value, str) and value in _LETTER_GRADES:
        run.success = _LETTER_GRADES[value]
    elif isinstance(value, int | float) and 0 <= value <= 1:
        run.success = value == 1
    elif isinstance(value, str) and value.casefold() in ("yes", "true", "no", "false"):
        run.success = v.boolean(value)
    else:
        run.grade_error = f"Scorer '{scorer}' gave {v.text(value)[:80]}, which is no pass or fail."


def _usage(usage: dict[str, Any]) -> dict[str, Any]:
    if not usage:
        return {}
    fresh, output, total, read, written = (
        v.take(usage, key, v.count) or 0
        for key in (
            *("input_tokens", "output_tokens", "total_tokens"),
            *("input_tokens_cache_read", "input_tokens_cache_write"),
        )
    )
    # Logs differ on whether the input count includes cached tokens; the total tells.
    counted_apart = total >= fresh + read + written + output
    return {
        "input_tokens": fresh + read + written if counted_apart else fresh,
        "output_tokens": output,
        "cached_tokens": read or None,
        "cache_write_tokens": written or None,
        "cost_usd": v.take(usage, "total_cost", v.amount) or None,
    }


class _Transcript:
    """A sample's messages, with the usage and times that only its events hold."""

    def __init__(self, sample: dict[str, Any]) -> None:
        self.timeline = Timeline()
        self._attachments = v.part(sample, "attachments")
        # A scorer's model calls come last, and are not the agent's.
        events = list(takewhile(_before_scoring, v.parts(sample, "events")))
        self._tool_events = {
            v.take(event, "id", v.label): event for event in events if event.get("event") == "tool"
        }
        self._model_events: dict[str | None, list[dict[str, Any]]] = {}
        for event in events:
            if event.get("event") == "model":
                choices = v.parts(v.part(event, "output"), "choices") or [{}]
                message_id = v.take(v.part(choices[0], "message"), "id", v.label)
                self._model_events.setdefault(message_id, []).append(event)
        v.each_record(sample, "messages", self._add_message)
        for unshown in self._model_events.values():  # of a sub-agent, or of a retry
            for event in unshown:
                self.timeline.add(Span(kind="thought", agent_name=AGENT, **_model_call(event)))

    def _text(self, content: Any) -> str:
        text = v.message_text(content)
        if text.startswith("attachment://"):
            return v.text(self._attachments.get(text.removeprefix("attachment://"), text))
        return text

    def _add_message(self, message: dict[str, Any]) -> None:
        content, measured = v.take(message, "content", self._text), {}
        if message.get("role") == "assistant":
            events = self._model_events.get(v.take(message, "id", v.label))
            content, measured = content or None, _model_call(events.pop(0)) if events else {}
        for call in add_message(self.timeline, message | {"content": content}, **measured):
            event = self._tool_events.get(call.call_id, {})
            call.started_at = v.take(event, "timestamp", v.moment)
            call.latency_ms = v.take(event, "working_time", v.milliseconds)


def _before_scoring(event: dict[str, Any]) -> bool:
    opens = event.get("event") in ("span_begin", "step")
    return not (opens and event.get("type") in ("scorers", "scorer"))


def _model_call(event: dict[str, Any]) -> dict[str, Any]:
    return _usage(v.part(event, "output", "usage")) | {
        "model_name": v.take(event, "model", v.label),
        "started_at": v.take(event, "timestamp", v.moment),
        "latency_ms": v.take(event, "working_time", v.milliseconds),
    }
