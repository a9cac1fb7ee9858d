"""tau-bench results: a list of `{task_id, trial, reward, info, traj}`."""

from collections.abc import Iterator
from typing import Any

from pentad.formats import values as v
from pentad.formats.input_file import InputFile
from pentad.formats.runs.timeline import Timeline
from pentad.model.run import REPORTED, Located, Run, Span, ToolCall

AGENT = "agent"


def recognises(file: InputFile) -> bool:
    return file.first.keys() >= {"reward", "traj"}


def read(file: InputFile) -> Iterator[Located]:
    for where, record in file.records():
        with v.reading(where):
            run = _run(v.mapping(record) or {})
        yield Located(run, where)


def is_success(reward: float) -> bool:
    """Both tau benchmarks pass only a full reward."""
    return abs(reward - 1) <= 1e-6


def _run(record: dict[str, Any]) -> Run:
    reward = v.need(record, "reward", v.signed)
    v.need(record, "traj", v.anything)
    timeline = Timeline()
    v.each_record(record, "traj", lambda message: _add_message(timeline, message))
    info, task = v.part(record, "info"), v.part(record, "info", "task")
    run = Run(
        task_id=v.take(record, "task_id", v.label),
        attempt=None if (trial := v.take(record, "trial", v.count)) is None else trial + 1,
        input=timeline.first_request(),
        spans=timeline.spans,
        scenario=v.take(task, "instruction", v.text),
        expected_tools=v.take(task, "actions", v.each(_action)),
        success=is_success(reward),
        graded_by=REPORTED,
        terminated_by="finished",
        metadata={"reward": reward, "user_cost_usd": v.take(info, "user_cost", v.amount)},
    )
    if info.get("error"):
        run.status, run.terminated_by = "crashed", "error"
        run.stop_reason = v.text(info["error"])
    elif "reward_info" in info and info["reward_info"] is None:
        # The benchmark works out a reward only when the conversation ends by itself.
        run.terminated_by, run.stop_reason = "max_messages", "max_steps"
    return run


def _action(value: Any) -> ToolCall:
    action = v.mapping(value) or {}
    return ToolCall(v.take(action, "name", v.label) or "", action.get("kwargs"))


def _add_message(timeline: Timeline, message: dict[str, Any]) -> None:
    role = v.need(message, "role", v.chat_role)
    content = v.take(message, "content", v.message_text)
    if role == "tool":
        call_id, name = v.take(message, "tool_call_id", v.label), v.take(message, "name", v.label)
        timeline.answer(call_id, result=content or "", tool_name=name, agent_name=AGENT)
    elif role == "assistant":
        timeline.add(Span(kind="llm", agent_name=AGENT, content=content))
        for call in v.parts(message, "tool_calls"):
            function = v.part(call, "function")
            span = Span(kind="tool", agent_name=AGENT, call_id=v.take(call, "id", v.label))
            span.tool_name = v.take(function, "name", v.label)
            span.tool_args = function.get("arguments")
            timeline.call(span)
    else:
        timeline.add(Span(kind="message", agent_name=role, agent_role=role, content=content))
