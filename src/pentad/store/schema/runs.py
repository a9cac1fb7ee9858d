"""Batches, runs, their spans, and the facts derived from them."""

from typing import Any, get_args

import sqlalchemy as sa

from pentad.model.facts import FACT_TYPES
from pentad.model.run import FailureStage, Status, TerminatedBy
from pentad.store.schema.base import metadata, one_of, partial_index, project_column
from pentad.store.schema.columns import Json, Key, Text, Time


def _columns(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names.split()]


def run_column(*, primary_key: bool = True) -> sa.Column[int]:
    """Ties a row to a run: it is deleted with the run."""
    owner = sa.ForeignKey("runs.pk", ondelete="CASCADE")
    return sa.Column("run_pk", Key, owner, primary_key=primary_key, autoincrement=False)


batches = sa.Table(
    "batches",
    metadata,
    sa.Column("id", Text, primary_key=True),
    project_column(),
    sa.Column("name", Text, nullable=False),
    sa.Column("created_at", Time, nullable=False),
    sa.Column("updated_at", Time, nullable=False),
    sa.Column("details", Json),
    sa.UniqueConstraint("project_id", "name"),
)

# Long text comes last, so that reading a row's numbers never follows an overflow page.
runs = sa.Table(
    "runs",
    metadata,
    sa.Column("pk", Key, primary_key=True),
    project_column(),
    sa.Column("run_id", Text, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("recorded_at", Time, nullable=False),  # by our clock, at the first write
    sa.Column("listed_at", Time, nullable=False),  # started_at, or else recorded_at
    sa.Column("started_at", Time),
    *_columns(Text, "batch_id task_id team level model_name terminated_by grader graded_by"),
    *_columns(Text, "failure_stage root_cause cause_source"),
    *_columns(Text, "name environment thread_id user_id content_hash"),
    *_columns(sa.BigInteger, "attempt hops seed max_messages total_turns"),
    *_columns(sa.BigInteger, "input_tokens output_tokens total_tokens overhead_tokens"),
    *_columns(sa.Double, "temperature cost_usd latency_ms"),
    *_columns(sa.Boolean, "success format_valid escalated"),
    *_columns(Text, "stop_reason grade_error cause_note expected input output"),
    *_columns(Json, "tags marks judge_meta metadata"),
    sa.Column("details", Json),  # the fields of Run that have no column
    sa.UniqueConstraint("project_id", "run_id"),
    partial_index(
        "uq_runs_attempt",
        "project_id batch_id task_id attempt",
        where="batch_id IS NOT NULL",
        unique=True,
    ),
    partial_index("ix_runs_running", "project_id batch_id", where="status = 'running'"),
    partial_index("ix_runs_marked", "project_id batch_id listed_at", where="marks IS NOT NULL"),
    # With these, a page of a long list is read without reading the list. `pk` breaks ties. What
    # follows it is there to be filtered on without a look at the row. Were the first narrower
    # than the next, SQLite would use it for production too.
    sa.Index("ix_runs_listed", "project_id", "listed_at", "pk", "batch_id"),
    partial_index(
        "ix_runs_traces", "project_id listed_at pk environment", where="batch_id IS NULL"
    ),
    partial_index(
        "ix_runs_in_thread", "project_id thread_id listed_at pk", where="thread_id IS NOT NULL"
    ),
    one_of("status", get_args(Status)),
    one_of("terminated_by", get_args(TerminatedBy)),
    one_of("failure_stage", get_args(FailureStage)),
    sa.CheckConstraint(
        "batch_id IS NULL OR (task_id IS NOT NULL AND attempt IS NOT NULL AND attempt >= 1)",
        name="attempt",
    ),
    sa.CheckConstraint(
        "status <> 'completed' OR expected IS NULL"
        " OR success IS NOT NULL OR grade_error IS NOT NULL",
        name="graded",
    ),
    sa.CheckConstraint("failure_stage IS NULL OR root_cause IS NOT NULL", name="cause"),
)

# Span ids are random, so in one large index each new span would rewrite a page of its own. They
# are indexed by blocks of runs instead: writes go to the last block, and a search asks each.
RUNS_PER_BLOCK = 1024

spans = sa.Table(
    "spans",
    metadata,
    run_column(),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("run_block", sa.BigInteger, nullable=False),  # run_pk // RUNS_PER_BLOCK
    sa.Column("kind", Text, nullable=False),
    sa.Column("seq", sa.BigInteger, nullable=False),
    sa.Column("started_at", Time),
    *_columns(sa.BigInteger, "result_seq input_tokens output_tokens tokens"),
    *_columns(sa.Double, "latency_ms cost_usd"),
    sa.Column("call_failed", sa.Boolean),
    # How many characters the `events` view shows, where that is not all of them.
    *_columns(sa.Integer, "content_shown result_shown"),
    *_columns(Text, "span_id parent_id name agent_name agent_role model_name call_id tool_name"),
    *_columns(Text, "selected_next_agent tool_result_hash error tool_error"),
    *_columns(Json, "selector_reason eval_meta tool_args"),
    *_columns(Text, "content tool_result input"),
    sa.Column("details", Json),  # the fields of Span that have no column
    partial_index("ix_spans_span_id", "run_block span_id", where="span_id IS NOT NULL"),
    # For a search of runs, which must spell this alike. PostgreSQL has an index of their texts.
    partial_index(
        "ix_spans_failed",
        "run_pk",
        where="coalesce(error, tool_error, CASE WHEN call_failed THEN tool_result END) IS NOT NULL",
    ).ddl_if(dialect="sqlite"),
)

# pentad's own verdicts on a run's claims. Those that came with a run are among its spans.
verdicts = sa.Table(
    "verdicts",
    metadata,
    run_column(),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    *_columns(sa.Integer, "start end"),  # in the run's output, in characters
    sa.Column("label", Text),
    sa.Column("eval_meta", Json, nullable=False),  # the whole verdict, as `events` shows it
)

_SQL_TYPES: dict[type, Any] = {bool: sa.Boolean, int: sa.BigInteger, float: sa.Double}

# One narrow row per finished run. It repeats the columns that runs are chosen and grouped by,
# so that a board reads nothing else. `vector` is the facts again, as float64s: loading
# 100,000 of those into numpy is several times quicker than loading the columns.
run_facts = sa.Table(
    "run_facts",
    metadata,
    run_column(),
    project_column(),
    sa.Column("run_id", Text, nullable=False),
    sa.Column("listed_at", Time, nullable=False),
    *_columns(Text, "batch_id task_id team level model_name environment thread_id user_id"),
    sa.Column("hops", sa.BigInteger),
    *_columns(Text, "verifier language"),
    sa.Column("vector", sa.LargeBinary, nullable=False),
    sa.Column("uses", sa.LargeBinary, nullable=False),  # run_tools and run_agents, packed likewise
    *(sa.Column(name, _SQL_TYPES[type_]) for name, type_ in FACT_TYPES.items()),
    sa.Index(None, "project_id", "batch_id", "listed_at"),
)

run_tools = sa.Table(
    "run_tools",
    metadata,
    run_column(),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("tool_name", Text, nullable=False),
    *_columns(sa.BigInteger, "calls failed empty timed_calls"),
    sa.Column("latency_ms", sa.Double),
    sqlite_with_rowid=False,
)

run_agents = sa.Table(
    "run_agents",
    metadata,
    run_column(),
    sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("agent_name", Text, nullable=False),
    *_columns(sa.BigInteger, "turns total_tokens tool_calls"),
    sa.Column("cost_usd", sa.Double),
    sqlite_with_rowid=False,
)


# The traces that make up a run of several, such as an AutoGen team's.
trace_links = sa.Table(
    "trace_links",
    metadata,
    project_column(),
    sa.Column("trace_id", Text, nullable=False),
    run_column(primary_key=False),
    sa.PrimaryKeyConstraint("project_id", "trace_id"),
    sa.Index(None, "run_pk"),
)
