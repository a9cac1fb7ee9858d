"""The one record: a run is a trace, and its steps are spans.

Every format is read into these types. None means unknown. Times are timezone-aware.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pentad.model.constraint import Many
from pentad.model.failures import tells_of_failure
from pentad.model.records import quick_to_copy
from pentad.model.score import Score

Status = Literal["running", "completed", "crashed", "timeout"]
TerminatedBy = Literal["approve", "max_messages", "error", "finished", "other"]
FailureStage = Literal[
    "planning", "routing", "tool_use", "reasoning", "verification", "termination"
]
CauseSource = Literal["rule", "judge", "reported", "person"]
ClaimLabel = Literal["supported", "misattributed", "unsupported", "uncited", "fabricated_source"]
SpanKind = Literal[
    "message",  # someone spoke; the user and the system prompt have those words as agent_role
    "llm",  # a model call, with or without text
    "thought",  # reasoning or a framework's notice: shown, but no turn
    "final_answer",
    "tool",  # a call together with its result
    "retriever",  # a tool whose result is `documents`
    "handoff",
    "selector",
    "verdict",
    "agent",  # encloses one agent's work
    "other",
]
SpanType = Literal["SPAN", "AGENT", "LLM", "RETRIEVER", "TOOL"]  # SPAN is any other kind

CALL_KINDS = ("tool", "retriever")
USAGE_FIELDS = (  # of a span
    *("input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens"),
    *("tokens", "cost_usd"),
)
NOT_AGENT_ROLES = frozenset({"user", "system"})
REPORTED = "reported"  # `graded_by` of a verdict that came with the run
BY_MODEL = "model"  # `graded_by` where the local model read a prose answer
# The key in a run's metadata that holds fields for which a run has no place, such as customer_id.
EXTRAS = "_confident"

# Marks of a run.
TOKENS_LOWER_BOUND = "tokens_lower_bound"
MISSING_ROOT = "missing_root"
MISSING_END = "missing_end"  # an AutoGen team's root arrives long before its last span
PARENT_CYCLE = "parent_cycle"
ABSURD_CLOCK = "absurd_clock"
NO_QUESTION = "no_question"
NO_ANSWER = "no_answer"  # none was found, or only a framework's state
PAUSED = "paused"  # it waits for a person, or for a tool that its caller runs
UNDERCOUNTED = frozenset({MISSING_ROOT, MISSING_END, TOKENS_LOWER_BOUND})
UNREAD = frozenset({NO_QUESTION, NO_ANSWER, PAUSED})  # its words are not scored
MASKED_ALIKE = "masked_alike"  # by 0.1.0, whose masks did not tell values apart


@dataclass(slots=True)
class Source:
    """A passage that an answer can cite."""

    id: str
    text: str
    title: str | None = None
    url: str | None = None

    @property
    def passage(self) -> str:
        """As a verifier or a judge reads it: under its title."""
        return f"{self.title}\n{self.text}" if self.title else self.text


@dataclass(slots=True)
class Claim:
    """One checkable statement of an answer."""

    claim_id: str
    claim_text: str
    cited_ids: list[str] = field(default_factory=list)


@dataclass(slots=True)
class ToolCall:
    """A call as a test case lists it, made or expected."""

    name: str
    input_parameters: Any = None
    output: Any = None
    description: str | None = None
    reasoning: str | None = None


@dataclass(slots=True)
class Turn:
    """One message of a conversation."""

    role: Literal["user", "assistant"]
    content: str
    retrieval_context: Many[str] | None = None
    tools_called: Many[ToolCall] | None = None
    user_id: str | None = None
    metadata: dict[str, Any] | None = None


@dataclass(slots=True, kw_only=True)
class Verdict:
    """What a verifier said of a claim or of a whole answer: an event's `eval_meta`."""

    ok: bool | None = None
    supported: bool | None = None  # set for claims only
    hallucination: bool | None = None  # the source contradicts the claim, or does not exist
    confidence: float | None = None
    label: str | None = None
    claim_id: str | None = None
    claim_text: str | None = None
    cited_ids: list[str] = field(default_factory=list)
    cost_usd: float | None = None
    verify_latency_ms: float | None = None
    verifier: str | None = None  # None for a verdict that came with the run
    language: str | None = None
    evidence: list[Source] = field(default_factory=list)  # the deciding sentences, by source
    confident: bool | None = None  # False for a verdict too close to call
    calibrated: bool | None = None  # False where the verifier is untested in this language
    shared_ids: list[str] | None = None  # of `cited_ids`, those cited for the whole answer
    idle_ids: list[str] | None = None  # citations of a supported claim that carry no weight
    confidently_idle_ids: list[str] | None = None
    fabricated_ids: list[str] | None = None
    part_of: str | None = None  # the id of the sentence that a judge split into hops
    repeats: int | None = None  # how many times the answer made this claim again
    fingerprint: str | None = None  # of the answer, its sources and the verifier: "already done"
    start: int | None = None  # the claim's place in the answer, in characters
    end: int | None = None
    unsupported: list[list[int]] | None = None  # the start and end of the words at fault
    excerpted: bool | None = None  # the sources were too long to be read whole
    concludes: bool | None = None  # it is the final answer, held against the question


@quick_to_copy
@dataclass(slots=True)
class Span:
    """One step of a run."""

    kind: SpanKind
    seq: int = 0  # its place among the run's events
    span_id: str | None = None  # the tracer's id; logs have none
    parent_id: str | None = None
    name: str | None = None
    agent_name: str | None = None
    agent_role: str | None = None
    input: str | None = None
    content: str | None = None  # what was said, or the step's output
    error: str | None = None

    call_id: str | None = None
    tool_name: str | None = None
    tool_args: Any = None
    tool_result: str | None = None
    tool_error: str | None = None  # raised or flagged; returned "Error…" text is a tool_result
    result_seq: int | None = None  # the result's place among the events; None while unanswered
    documents: list[Source] | None = None

    selected_next_agent: str | None = None  # of a selector or a handoff
    selector_reason: dict[str, Any] | None = None  # {reason_code, summary}
    eval_meta: Verdict | None = None

    model_name: str | None = None
    input_tokens: int | None = None  # cached tokens included
    output_tokens: int | None = None
    cached_tokens: int | None = None
    tokens: int | None = None  # input plus output, or a bare total
    cost_usd: float | None = None
    overhead: bool = False  # spent by the framework, not by an agent
    cache_write_tokens: int | None = None  # of `input_tokens`, those written to a prompt cache

    started_at: datetime | None = None
    latency_ms: float | None = None
    metric_collection: str | None = None
    attributes: dict[str, Any] | None = None  # whatever else the source recorded

    @property
    def is_agents(self) -> bool:
        """Whether this is the work of the system under test, and not of its (simulated) user."""
        return self.agent_role not in NOT_AGENT_ROLES

    @property
    def is_call(self) -> bool:
        return self.kind in CALL_KINDS

    @property
    def is_overhead(self) -> bool:
        return self.overhead or self.kind == "selector"

    @property
    def has_ids_alone(self) -> bool:
        """Whether its tracer named the documents that it found, and left out their text."""
        return bool(self.documents) and not any(found.passage for found in self.documents or ())

    @property
    def call_failed(self) -> bool:
        """Whether a tool raised, was flagged, or returned a notice of its failure."""
        raised = self.tool_error is not None or self.error is not None
        return raised or (self.tool_result is not None and bool(tells_of_failure(self.tool_result)))

    @property
    def is_turn(self) -> bool:
        """Whether an agent spoke here."""
        spoke = self.kind in ("message", "llm", "final_answer") or (
            self.kind == "handoff" and bool(self.content)
        )
        return spoke and self.is_agents and not self.overhead


def children_by_parent(
    spans: Iterable[Span], ids: Container[str | None]
) -> defaultdict[str | None, list[Span]]:
    """Those whose parent is not among `ids` are under None."""
    children = defaultdict(list)
    for span in spans:
        children[span.parent_id if span.parent_id in ids else None].append(span)
    return children


@quick_to_copy
@dataclass(slots=True)
class Run:
    """A benchmark attempt, a test case or a production trace."""

    run_id: str | None = None  # a trace's own id; in a batch, derived from the next three
    batch_id: str | None = None  # the batch's name
    task_id: str | None = None
    attempt: int | None = None

    team: str | None = None
    level: str | None = None
    hops: int | None = None
    model_name: str | None = None
    temperature: float | None = None
    seed: int | None = None
    max_messages: int | None = None

    status: Status = "completed"
    input: str | None = None
    output: str | None = None
    terminated_by: TerminatedBy | None = None
    stop_reason: str | None = None
    spans: list[Span] = field(default_factory=list)  # in order of `seq`

    # The task: what a right answer is, and what it may rest on.
    expected: Any = None  # text, or an object for the `fields` and `structure` graders
    grader: str | None = None
    database: str | None = None  # for the `sql` grader
    sources: list[Source] | None = None  # DeepEval's retrieval_context, numbered from 1
    gold_source_ids: list[str] | None = None
    facts: list[str] | None = None
    claims: list[Claim] | None = None
    simulated: bool | None = None
    needs_search: bool | None = None

    # What judged metrics read besides.
    context: list[str] | None = None
    tools_called: list[ToolCall] | None = None
    expected_tools: list[ToolCall] | None = None
    turns: list[Turn] | None = None
    scenario: str | None = None
    expected_outcome: str | None = None
    chatbot_role: str | None = None
    user_description: str | None = None

    success: bool | None = None
    grade_error: str | None = None
    graded_by: str | None = None  # a grader's name, REPORTED or BY_MODEL
    format_valid: bool | None = None
    judge_meta: dict[str, Any] | None = None
    failure_stage: FailureStage | None = None
    root_cause: str | None = None
    cause_source: CauseSource | None = None
    cause_note: str | None = None  # the proof, or the reason given

    total_turns: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    total_tokens: int | None = None
    overhead_tokens: int | None = None
    cost_usd: float | None = None
    started_at: datetime | None = None
    latency_ms: float | None = None
    escalated: bool | None = None

    name: str | None = None
    environment: str | None = None
    thread_id: str | None = None
    user_id: str | None = None
    metric_collection: str | None = None  # asked for by the trace itself
    tags: list[str] | None = None
    marks: list[str] | None = None  # oddities, such as "missing_root" or "tokens_lower_bound"
    metadata: dict[str, Any] | None = None
    # Of its output and drafts, for `kept_grade`. No file states them, and none can.
    grades: dict[str, dict[str, Any]] | None = field(default=None, compare=False)
    verdicts: list[Verdict] | None = None  # pentad's own, on the answer's claims

    @property
    def has_steps(self) -> bool:
        return any(span.kind != "verdict" for span in self.spans)

    @property
    def gave_no_answer(self) -> bool:
        """Whether a missing output is known to be none. A tracer may have left it out."""
        is_bare_case = self.batch_id is not None and not self.spans
        return self.output is None and (is_bare_case or self.status in ("crashed", "timeout"))

    @property
    def events(self) -> list[Span]:
        """Its steps, and then its verdicts, as files and the API list them."""
        last = max((max(span.seq, span.result_seq or 0) for span in self.spans), default=-1)
        return self.spans + [
            Span(
                kind="verdict", seq=seq, agent_name="pentad", agent_role="examiner", eval_meta=each
            )
            for seq, each in enumerate(self.verdicts or (), start=last + 1)
        ]

    @property
    def is_whole(self) -> bool:
        """Whether a trace's last span has arrived, as far as anyone can tell."""
        return not self.marks or {MISSING_ROOT, MISSING_END}.isdisjoint(self.marks)

    @property
    def is_unread(self) -> bool:
        """Whether it is a trace in which no question or no answer was found."""
        return bool(self.marks) and not UNREAD.isdisjoint(self.marks or ())

    @property
    def may_have_crashed(self) -> bool:
        """Whether a step failed, and the trace shows neither an answer nor how the run took it."""
        is_open = self.status == "completed" and NO_ANSWER in (self.marks or ())
        return is_open and any(span.error for span in self.spans)

    @property
    def is_paused(self) -> bool:
        return PAUSED in (self.marks or ())

    @property
    def is_undercounted(self) -> bool:
        """Whether it may have used more tokens, and cost more, than its totals say."""
        return not UNDERCOUNTED.isdisjoint(self.marks or ())


@dataclass(slots=True)
class Located:
    """A run with the place it was read from, for error messages: "runs.jsonl, line 7"."""

    run: Run
    where: str
    size: int = 0  # in bytes of JSON, once that is checked
    scores: Sequence[Score] = ()  # that came with it
