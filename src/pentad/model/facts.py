"""What is derived once from each run. Views and the board aggregate these, never message text."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, get_args

from pentad.model.cause import Blame
from pentad.model.records import quick_to_copy
from pentad.model.run import BY_MODEL, Run


def stated(read: Callable[[Run], float | None]) -> Any:
    """A fact that the run alone gives. The others are set in `metrics/facts/`."""
    return field(default=None, metadata={"read": read})


def _looped(run: Run) -> bool | None:
    return None if run.terminated_by is None else run.terminated_by == "max_messages"


@quick_to_copy
@dataclass(slots=True)
class RunFacts:
    """One run as numbers. None means unknown, or that the fact does not apply to this run.

    Each is a column of `run_facts`, in this order, so add new fields at the end.
    """

    success: bool | None = None  # False for a crashed or timed-out run; None if ungraded
    errored: bool | None = stated(lambda run: run.status in ("crashed", "timeout"))
    format_valid: bool | None = stated(lambda run: run.format_valid)
    success_ws_robust: bool | None = None
    field_accuracy: float | None = None
    exec_correct: bool | None = None
    sql_valid: bool | None = None
    objective_correct: bool | None = None
    structure_pass: bool | None = None

    total_tokens: int | None = stated(lambda run: run.total_tokens)
    overhead_tokens: int | None = stated(lambda run: run.overhead_tokens)
    cost_usd: float | None = stated(lambda run: run.cost_usd)
    escalated: bool | None = stated(lambda run: run.escalated)
    verify_cost_usd: float | None = None
    verify_latency_ms: float | None = None  # summed over `n_timed_verdicts`
    n_timed_verdicts: int | None = None

    looped: bool | None = stated(_looped)
    total_turns: int | None = stated(lambda run: run.total_turns)
    latency_ms: float | None = stated(lambda run: run.latency_ms)
    temperature: float | None = stated(lambda run: run.temperature)

    sources_present: bool | None = None
    cite_precision: float | None = None
    cite_recall: float | None = None
    cite_f1: float | None = None
    n_search: int | None = None
    n_search_ok: int | None = None
    needs_search: bool | None = stated(lambda run: run.needs_search)  # as the task says
    grounded: bool | None = None  # n_search_ok >= 1 and not simulated
    n_facts: int | None = None
    n_grounded: int | None = None
    ground_ratio: float | None = None
    recency: float | None = None
    report_sources: int | None = None
    citation_recall_entailment: float | None = None
    citation_precision_entailment: float | None = None
    citation_f1_entailment: float | None = None
    citation_f1_confident: float | None = None  # the same, counting only confident rejections

    n_claims: int | None = None  # claims with a verdict
    n_supported: int | None = None
    n_misattributed: int | None = None
    n_confidently_misattributed: int | None = None
    duplicate_claims: int | None = None
    critic_engaged: bool | None = None
    critic_msgs: int | None = None
    critic_routes: int | None = None
    revisions: int | None = None
    false_approval: bool | None = None  # None without a critic or a grade
    useful_rejection: bool | None = None
    verify_absent_fail: bool | None = None
    # The run's own critic or whole-answer verifier, held against graded answers and drafts.
    right_examined: int | None = None
    right_accepted: int | None = None
    wrong_examined: int | None = None
    wrong_rejected: int | None = None

    has_sources: bool | None = None  # its claims can be checked against something

    # Set by the store, which knows whose cause prevails. See model/cause.py.
    cause_number: int | None = None
    cause_rank: int | None = None

    has_steps: bool | None = stated(lambda run: run.has_steps)  # False for a bare answer
    graded_by_model: bool | None = stated(lambda run: run.graded_by == BY_MODEL or None)
    input_tokens: int | None = stated(lambda run: run.input_tokens)
    output_tokens: int | None = stated(lambda run: run.output_tokens)
    tool_calls: int | None = None  # None where the run records neither steps nor calls
    tool_errors: int | None = None
    user_rating: float | None = None  # from 0 to 1; set by the store, as end users rate the run

    cheap_success: bool | None = None  # of a cascade's first answer, whether it stood or not
    cheap_errored: bool | None = None
    cheap_cost_usd: float | None = None
    gate_cost_usd: float | None = None
    strong_cost_usd: float | None = None
    gate_margin: float | None = None  # the gate's worst score less its threshold; below 0 fails
    gate_threshold: float | None = None  # where it has only one


FACT_TYPES: dict[str, type] = {fact.name: get_args(fact.type)[0] for fact in fields(RunFacts)}
FACT_NAMES = tuple(FACT_TYPES)
STATED_FACTS = {fact.name: fact.metadata["read"] for fact in fields(RunFacts) if fact.metadata}
values_of = attrgetter(*FACT_NAMES)


def stated_facts(run: Run) -> RunFacts:
    facts = RunFacts()
    for name, read in STATED_FACTS.items():
        setattr(facts, name, read(run))
    return facts


@quick_to_copy
@dataclass(slots=True)
class ToolUse:
    """The calls of one tool, in one run or summed over many."""

    tool_name: str
    calls: int = 0
    failed: int = 0
    empty: int = 0
    latency_ms: float | None = None  # summed over `timed_calls`
    timed_calls: int = 0

    @property
    def errors(self) -> int:
        return self.failed + self.empty

    @property
    def avg_latency(self) -> float | None:
        """The mean of the calls that were timed, in ms."""
        return (self.latency_ms or 0.0) / self.timed_calls if self.timed_calls else None


@quick_to_copy
@dataclass(slots=True)
class AgentUse:
    """The work of one agent, in one run or summed over many."""

    agent_name: str
    turns: int = 0
    total_tokens: int | None = None
    cost_usd: float | None = None
    tool_calls: int = 0


OVERHEAD_AGENT = "(overhead)"


@dataclass(slots=True)
class Derived:
    """Everything that is stored beside a run for the board."""

    facts: RunFacts
    tools: list[ToolUse] = field(default_factory=list)
    agents: list[AgentUse] = field(default_factory=list)
    verifier: str | None = None  # whose verdicts the claim facts rest on
    language: str | None = None  # of those claims
    cause: Blame | None = None  # what a rule suggests
