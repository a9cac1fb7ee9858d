"""tau2-bench results: `{info, tasks, simulations}`."""

from collections.abc import Iterator
from typing import Any

from pentad.formats import values as v
from pentad.formats.input_file import InputFile
from pentad.formats.readers.tau_bench import is_success
from pentad.formats.runs.chat import add_message, speaker
from pentad.formats.runs.timeline import Timeline
from pentad.model.run import REPORTED, Located, Run, Span, TerminatedBy, ToolCall

_ENDINGS: dict[str, TerminatedBy] = {
    "user_stop": "finished",
    "agent_stop": "finished",
    "max_steps": "max_messages",
}


def recognises(file: InputFile) -> bool:
    return file.first.keys() >= {"info", "simulations"}


def read(file: InputFile) -> Iterator[Located]:
    for _, document in file.records():
        results = v.mapping(document) or {}
        tasks = {v.take(task, "id", v.label): task for task in v.parts(results, "tasks")}
        for number, simulation in enumerate(v.parts(results, "simulations"), 1):
            where = f"{file.name}, simulation {number}"
            with v.reading(where):
                run = _run(simulation, v.part(results, "info"))
                _add_task(run, tasks.get(run.task_id, {}))
            yield Located(run, where)


def _priced(value: Any) -> float | None:
    """The benchmark writes 0.0 for a model that it has no price for."""
    return v.amount(value) or None


def _run(simulation: dict[str, Any], info: dict[str, Any]) -> Run:
    agent = v.part(info, "agent_info")
    model = v.take(agent, "llm", v.label)
    timeline = Timeline()
    v.each_record(simulation, "messages", lambda message: _add_message(timeline, message, model))
    reward = v.take(v.part(simulation, "reward_info"), "reward", v.signed)
    reason = v.take(simulation, "termination_reason", v.text)
    ending = _ENDINGS.get(reason, "error" if "error" in reason else "other") if reason else None
    return Run(
        task_id=v.take(simulation, "task_id", v.label),
        attempt=None if (trial := v.take(simulation, "trial", v.count)) is None else trial + 1,
        team=v.take(agent, "implementation", v.label),
        model_name=model,
        temperature=v.take(v.part(agent, "llm_args"), "temperature", v.amount),
        seed=v.take(simulation, "seed", v.integer),
        max_messages=v.take(info, "max_steps", v.count),
        status="crashed" if reward is None and ending == "error" else "completed",
        input=timeline.first_request(),
        terminated_by=ending,
        stop_reason=reason,
        spans=timeline.spans,
        success=None if reward is None else is_success(reward),
        graded_by=None if reward is None else REPORTED,
        cost_usd=v.take(simulation, "agent_cost", _priced),
        started_at=v.take(simulation, "start_time", v.moment),
        latency_ms=v.take(simulation, "duration", v.milliseconds),
        metadata={
            "reward": reward,
            "domain": v.part(info, "environment_info").get("domain_name"),
            "user_cost_usd": v.take(simulation, "user_cost", _priced),
        },
    )


def _add_task(run: Run, task: dict[str, Any]) -> None:
    run.scenario = v.take(task, "ticket", v.text)
    if actions := v.parts(v.part(task, "evaluation_criteria"), "actions"):
        run.expected_tools = [
            ToolCall(v.take(action, "name", v.label) or "", action.get("arguments"))
            for action in actions
            if action.get("requestor") != "user"
        ]


def _add_message(timeline: Timeline, message: dict[str, Any], model: str | None) -> None:
    role = message.get("role")
    if role == "tool":
        for result in v.parts(message, "tool_messages") or [message]:
            add_message(timeline, result | {"role": role, "call_id": result.get("id")})
        return
    time, usage = v.take(message, "timestamp", v.moment), v.part(message, "usage")
    if reasoning := v.take(message, "reasoning", v.text):
        timeline.add(Span(kind="thought", content=reasoning, started_at=time, **speaker(role)))
    is_model = role == "assistant" and (usage or message.get("tool_calls"))
    for call in add_message(
        timeline,
        message,
        kind="llm" if is_model else "message",
        model_name=model if is_model else None,
        started_at=time,
        input_tokens=v.take(usage, "prompt_tokens", v.count),
        output_tokens=v.take(usage, "completion_tokens", v.count),
        cost_usd=v.take(message, "cost", _priced),
    ):
        call.started_at = time
