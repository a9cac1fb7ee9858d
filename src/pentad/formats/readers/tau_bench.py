"""tau-bench results: a list of `{task_id, trial, reward, info, traj}`."""

from collections.abc import Iterator
from typing import Any

from pentad.formats import values as v
from pentad.formats.input_file import InputFile
from pentad.formats.runs.chat import add_message
from pentad.formats.runs.timeline import Timeline
from pentad.model.run import REPORTED, Located, Run, ToolCall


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
    v.each_record(record, "traj", lambda message: add_message(timeline, message))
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
