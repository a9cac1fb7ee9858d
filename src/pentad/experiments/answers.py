"""What an agent returned or raised, as fields of its run."""

import traceback
from collections.abc import Callable, Mapping
from typing import Any

import orjson

from pentad.evaluation.arguments import case_mapping
from pentad.experiments.isolation import Ending
from pentad.experiments.recording import TeamResult
from pentad.formats.runs.autogen_run import AutoGenRun
from pentad.formats.runs.column_names import ANSWER_FIELDS, plan_for
from pentad.formats.runs.run_file import run_from_mapping
from pentad.formats.values import reading
from pentad.metrics.facts.critics import read_dialogue
from pentad.model.case import as_text
from pentad.model.errors import InputError, described
from pentad.model.run import Run
from pentad.model.settings import Settings

# What an agent knows of its own work. The rest is the task's, the grader's or the clock's to say.
AGENTS_FIELDS = (
    *("output", "sources", "claims", "tools_called", "turns", "simulated"),
    *("model_name", "temperature", "seed", "max_messages", "stop_reason", "total_turns"),
    *("input_tokens", "output_tokens", "total_tokens", "overhead_tokens", "cost_usd"),
    *("thread_id", "user_id", "tags", "metadata"),
)
_FRAMES_KEPT = 20


def with_ending(
    run: Run, ending: Ending, timeout: float, settings: Settings, say: Callable[[str], None]
) -> None:
    if ending.how == "timeout":
        run.status, run.stop_reason = "timeout", f"Timed out after {timeout:g} s."
    elif ending.how == "raised":
        _crash(run, ending.value)
    else:
        try:
            if isinstance(ending.value, TeamResult):
                _take_result(run, ending.value, settings)
            else:
                _take_answer(run, ending.value, say)
        except (InputError, TypeError, ValueError, RecursionError) as error:
            run.status, run.stop_reason = "crashed", f"Error: unreadable answer. {error}"


def _crash(run: Run, error: BaseException) -> None:
    run.status, run.stop_reason = "crashed", described(error)
    told = "".join(traceback.format_exception(error, limit=-_FRAMES_KEPT))
    run.metadata = (run.metadata or {}) | {"traceback": told}


def _take_result(run: Run, result: TeamResult, settings: Settings) -> None:
    told = AutoGenRun()
    with reading("The team's result"):
        for message in result.messages:
            told.feed(message)
    run.output, run.stop_reason = read_dialogue(told.run, settings).answer, result.stop_reason
    if not run.spans:  # otherwise its steps were recorded as it ran
        run.spans, run.marks = told.run.spans, told.run.marks


def _take_answer(run: Run, returned: Any, say: Callable[[str], None]) -> None:
    if returned is None or isinstance(returned, str):
        run.output = returned
        return
    plain = case_mapping(returned)
    plain = dict(plain) if isinstance(plain, Mapping) else plain
    # A copy, in types that can be stored, of what the agent may go on to change.
    plain = orjson.loads(orjson.dumps(plain, default=_as_json, option=orjson.OPT_NON_STR_KEYS))
    named = plan_for(tuple(plain), (), False).fields if isinstance(plain, dict) else {}
    if ANSWER_FIELDS.isdisjoint(named):
        run.output = as_text(plain)
        return
    if refused := named.keys() - {*AGENTS_FIELDS, *ANSWER_FIELDS}:
        columns = {named[name][0] for name in refused}
        plain = {key: value for key, value in plain.items() if key not in columns}
        say(f"Not the agent's to say, and left out of its answers: {', '.join(sorted(columns))}.")
    told = run_from_mapping(plain, "What the agent returned", trusted=False)
    run.spans = told.spans or run.spans
    for name in AGENTS_FIELDS:
        if (value := getattr(told, name)) is not None:
            setattr(run, name, value)


def _as_json(value: Any) -> Any:
    if isinstance(value, Mapping):
        return dict(value)
    return case_mapping(value) if hasattr(value, "model_dump") else str(value)
