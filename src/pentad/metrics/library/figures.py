"""The scoreboard's per-run figures as metrics, so that a collection can hold a line on any axis."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Annotated, Any, Literal

from pentad.metrics.facts import derive
from pentad.metrics.registry import metric
from pentad.model.facts import Derived
from pentad.model.run import Run
from pentad.model.score import Axis, Failed, Result, Scored, Skipped
from pentad.model.settings import Settings

# A `rate` is its own score. A `fault` is a flag that should be off. An `amount` needs a limit.
Kind = Literal["rate", "fault", "amount"]

FIGURES: dict[Axis, dict[str, tuple[Kind, str]]] = {
    "outcome": {
        "success": ("rate", "Whether the run's own grader passed it."),
        "success_ws_robust": ("rate", "Whether it passes with all white space ignored."),
        "format_valid": ("rate", "Whether text follows a required `FINAL ANSWER:`."),
        "field_accuracy": ("rate", "The share of expected fields that match."),
        "exec_correct": ("rate", "Whether the SQL query returns the gold query's rows."),
        "sql_valid": ("rate", "Whether the SQL query runs."),
        "objective_correct": ("rate", "Whether the model optimises in the expected direction."),
        "structure_pass": ("rate", "Whether the output has every required section."),
        "errored": ("fault", "Whether the run crashed or timed out."),
    },
    "cost": {
        "total_tokens": ("amount", "Input plus output tokens."),
        "input_tokens": ("amount", "Tokens read by the run's models."),
        "output_tokens": ("amount", "Tokens written by the run's models."),
        "overhead_tokens": ("amount", "Tokens spent by the framework."),
        "overhead_rate": ("amount", "The framework's share of the tokens."),
        "cost_usd": ("amount", "The run's cost in US dollars."),
        "verify_cost_usd": ("amount", "What checking the run cost, in US dollars."),
        "escalated": ("fault", "Whether a stronger model had to take over."),
    },
    "efficiency": {
        "latency_ms": ("amount", "Milliseconds from start to end."),
        "total_turns": ("amount", "Times that an agent spoke."),
        "tool_calls": ("amount", "Calls of any tool."),
        "tool_errors": ("amount", "Tool calls that failed or returned nothing."),
        "looped": ("fault", "Whether the run was stopped by a cap on its messages."),
    },
    "grounding": {
        "grounded": ("rate", "Whether a real search returned results."),
        "sources_present": ("rate", "Whether the answer cites anything."),
        "cite_precision": ("rate", "The share of cited ids that are gold."),
        "cite_recall": ("rate", "The share of gold ids that are cited."),
        "cite_f1": ("rate", "The F1 of the cited ids against the gold ids."),
        "citation_precision_entailment": ("rate", "The share of citations that carry weight."),
        "citation_recall_entailment": ("rate", "The share of claims that their citations entail."),
        "citation_f1_entailment": ("rate", "The F1 of the two entailment figures."),
        "search_success_rate": ("rate", "The share of searches that returned results."),
        "ground_ratio": ("rate", "The share of the task's facts that the output uses."),
        "recency": ("rate", "How near the output's newest date is to the run's own."),
        "n_search": ("amount", "Search calls."),
        "n_search_ok": ("amount", "Search calls that returned results."),
        "n_grounded": ("amount", "Facts of the task that the output uses."),
        "report_sources": ("amount", "Distinct source URLs in the output."),
    },
    "verification": {
        "critic_engaged": ("rate", "Whether a critic spoke."),
        "useful_rejection": ("rate", "Whether the critic rejected a wrong answer."),
        "misattribution": ("amount", "The share of claims that their cited source does not back."),
        "duplicate_claims": ("amount", "Claims dropped as repeats."),
        "critic_msgs": ("amount", "Times that a critic spoke."),
        "critic_routes": ("amount", "Times that the work was routed to a critic."),
        "revisions": ("amount", "Answers rewritten after a rejection."),
        "false_approval": ("fault", "Whether the critic approved a wrong answer."),
        "verify_absent_fail": ("fault", "Whether the run failed with nobody checking it."),
        "hallucination_risk": ("fault", "Whether the output sounds current and is not grounded."),
    },
}


def _ratio(part: int | None, whole: int | None) -> float | None:
    return part / whole if part is not None and whole else None


def _grounded(derived: Derived) -> bool | None:
    return None if derived.facts.needs_search is False else derived.facts.grounded


def _hallucination_risk(derived: Derived) -> bool | None:
    recency, grounded = derived.facts.recency, _grounded(derived)
    return None if recency is None or grounded is None else recency >= 0.5 and not grounded


# Any other figure is a field of the run or of its facts.
_COMPUTED: dict[str, Callable[[Derived], float | None]] = {
    "overhead_rate": lambda d: _ratio(d.facts.overhead_tokens, d.facts.total_tokens),
    "search_success_rate": lambda d: _ratio(d.facts.n_search_ok, d.facts.n_search),
    "misattribution": lambda d: _ratio(d.facts.n_misattributed, d.facts.n_claims),
    "tool_calls": lambda d: sum(tool.calls for tool in d.tools),
    "tool_errors": lambda d: sum(tool.failed + tool.empty for tool in d.tools),
    "grounded": _grounded,
    "hallucination_risk": _hallucination_risk,
}
_STATED = {field.name for field in fields(Run)} - {"success"}  # a crash overrules that one
# In a run that records no steps these counts are unknown, and a 0 would pass any maximum.
_OF_CALLS = ("tool_calls", "tool_errors", "n_search", "n_search_ok")
_OF_TALK = ("critic_msgs", "critic_routes", "revisions")
# A run that records everything may still have none of these: it needed no search, say.
_CONDITIONAL = (
    *("grounded", "search_success_rate", "hallucination_risk", "false_approval"),
    *("useful_rejection", "misattribution", "duplicate_claims", "verify_cost_usd"),
)


async def _measure(name: str, run: Run, settings: Settings) -> float | None:
    if name in _STATED:
        return getattr(run, name)  # type: ignore[no-any-return]
    if not run.has_steps and (name in _OF_TALK or (name in _OF_CALLS and run.tools_called is None)):
        return None
    derived = await asyncio.to_thread(derive, run, settings)  # it may run the grader's SQL
    return _COMPUTED[name](derived) if name in _COMPUTED else getattr(derived.facts, name)


def _register(name: str, axis: Axis, kind: Kind, meaning: str) -> None:
    def check(limits: Mapping[str, Any]) -> None:
        low, high = limits["min"], limits["max"]
        if kind == "amount" and low is None and high is None:
            raise ValueError("it is no rate, so it needs a limit, such as `arguments: {max: N}`.")
        if low is not None and high is not None and low > high:
            raise ValueError(f"`min` ({low:g}) is above `max` ({high:g}), so nothing could pass.")

    async def figure(
        run: Run,
        settings: Settings,
        *,
        max: Annotated[float | None, "Score 1 at or below this, and 0 above it."] = None,
        min: Annotated[float | None, "Score 1 at or above this, and 0 below it."] = None,
    ) -> Result:
        if run.status == "running":
            return Skipped("The run has not ended.")
        if (value := await _measure(name, run, settings)) is None:
            if run.grade_error and axis == "outcome" and name != "format_valid":
                return Failed(run.grade_error)
            return Skipped(f"{name} is not measured for this run.", name not in _CONDITIONAL)
        found = f"{name} is {str(value).lower() if isinstance(value, bool) else f'{value:,.10g}'}"
        if max is not None and value > max:
            return Scored(0.0, f"{found}, above the maximum of {max:,.10g}.")
        if min is not None and value < min:
            return Scored(0.0, f"{found}, below the minimum of {min:,.10g}.")
        if max is not None or min is not None:
            return Scored(1.0, f"{found}, within its limit.")
        return Scored(1 - value if kind == "fault" else value, f"{found}.")

    scoring = {"rate": "", "fault": " Scores 1 if not.", "amount": " Needs `max` or `min`."}
    figure.__doc__ = meaning + scoring[kind]
    metric(name, axis=axis, check=check)(figure)


for _axis, _figures in FIGURES.items():
    for _name, (_kind, _meaning) in _figures.items():
        _register(_name, _axis, _kind, _meaning)
