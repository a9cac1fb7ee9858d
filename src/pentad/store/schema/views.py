"""The public SQL views. The same text runs on SQLite and PostgreSQL, and nothing is materialised.

They are made afresh after a migration, and whenever their text has changed.
"""

import hashlib

import sqlalchemy as sa

from pentad.figures.figure import all_figures
from pentad.store.schema.figure_sql import aggregate, count, ranked, ratio

RUN = "project_id, run_id, batch_id, task_id"
BATCH = "project_id, batch_id"
_CITATIONS = """cite_precision, cite_recall, cite_f1,
    citation_precision_entailment, citation_recall_entailment, citation_f1_entailment"""


def summary(groups: str, names: str, more: str = "") -> str:
    """The named figures of each group of finished runs."""
    figures = [all_figures()[name.strip()] for name in names.split(",")]
    columns = ", ".join(f"{aggregate(figure)} AS {figure.name}" for figure in figures)
    rows = ranked(figures, groups)
    return f"SELECT {groups}, COUNT(*) AS n_runs, {columns}{more} FROM {rows} GROUP BY {groups}"


def _total(column: str) -> str:
    return f"CAST(SUM({column}) AS BIGINT)"


def _shown(column: str, length: str) -> str:
    return f"CASE WHEN {length} IS NULL THEN {column} ELSE SUBSTR({column}, 1, {length}) END"


# A tool span is two events, its call and its result; `half` says which of them a row is.
_EVENTS = f"""
SELECT r.project_id, r.run_id,
  CASE WHEN half.result THEN s.result_seq ELSE s.seq END AS seq,
  CASE
    WHEN half.result AND s.call_failed THEN 'tool_error'
    WHEN half.result THEN 'tool_result'
    WHEN s.kind IN ('tool', 'retriever') THEN 'tool_call'
    WHEN s.kind = 'selector' THEN 'selector_decision'
    WHEN s.kind = 'verdict' THEN 'evaluator_score'
    WHEN s.kind IN ('handoff', 'final_answer') THEN s.kind
    ELSE 'agent_message'
  END AS message_type,
  s.agent_name, s.agent_role,
  CASE WHEN NOT half.result THEN {_shown("s.content", "s.content_shown")} END AS content,
  (CASE WHEN half.result THEN s.result_shown ELSE s.content_shown END) IS NOT NULL
    AS content_truncated,
  s.call_id, s.tool_name,
  CASE WHEN NOT half.result THEN s.tool_args END AS tool_args,
  CASE WHEN half.result THEN {_shown("s.tool_result", "s.result_shown")} END AS tool_result,
  CASE WHEN half.result THEN s.tool_result_hash END AS tool_result_hash,
  CASE WHEN half.result AND s.call_failed
    THEN COALESCE(s.tool_error, {_shown("s.tool_result", "s.result_shown")}) END AS tool_error,
  s.selected_next_agent, s.selector_reason,
  CASE WHEN NOT half.result THEN s.tokens END AS tokens,
  CASE WHEN NOT half.result THEN s.input_tokens END AS input_tokens,
  CASE WHEN NOT half.result THEN s.output_tokens END AS output_tokens,
  CASE WHEN half.result OR s.result_seq IS NULL THEN s.latency_ms END AS latency_ms,
  s.eval_meta
FROM runs r
JOIN spans s ON s.run_pk = r.pk AND s.kind NOT IN ('agent', 'other')
JOIN (SELECT FALSE AS result UNION ALL SELECT TRUE) half
  ON NOT half.result OR s.result_seq IS NOT NULL
UNION ALL
SELECT r.project_id, r.run_id,
  1 + v.position + COALESCE(
    (SELECT MAX(COALESCE(s.result_seq, s.seq)) FROM spans s WHERE s.run_pk = r.pk), -1),
  'evaluator_score', 'pentad', 'examiner', NULL, FALSE, {", ".join(["NULL"] * 12)}, v.eval_meta
FROM runs r JOIN verdicts v ON v.run_pk = r.pk
"""

_RUN_FEATURES = f"""
SELECT r.project_id, r.run_id, r.batch_id, r.task_id,
  COUNT(e.seq) AS n_events,
  {count("e.message_type = 'agent_message'")} AS agent_msgs,
  {count("e.message_type = 'handoff'")} AS handoffs,
  {count("e.message_type = 'tool_call'")} AS tool_calls,
  {count("e.message_type = 'tool_result'")} AS tool_results,
  {count("e.message_type = 'tool_error'")} AS tool_errors,
  {count("e.message_type = 'tool_error'")} > 0 AS any_tool_err,
  {count("e.message_type = 'selector_decision'")} AS selector_calls,
  MAX(f.revisions) AS revisions,
  COALESCE(MAX(f.critic_msgs), 0) + {count("e.message_type = 'evaluator_score'")}
    AS verifications,
  COUNT(DISTINCT e.tool_name) AS distinct_tools,
  {count("e.content_truncated AND e.message_type IN ('tool_result', 'tool_error')")}
    AS truncated_results,
  {count("e.message_type = 'evaluator_score'")} AS evaluator_scores,
  MIN(e.seq) FILTER (WHERE e.message_type = 'tool_call') AS first_tool_seq,
  MAX(e.seq) FILTER (WHERE e.message_type = 'final_answer') AS final_seq
FROM runs r
LEFT JOIN run_facts f ON f.run_pk = r.pk
LEFT JOIN events e ON e.project_id = r.project_id AND e.run_id = r.run_id
GROUP BY r.project_id, r.run_id, r.batch_id, r.task_id
"""

VIEWS = {
    "events": _EVENTS,
    "v_runs": """
        SELECT r.*, p.name AS project, b.created_at AS batch_created_at
        FROM runs r JOIN projects p ON p.id = r.project_id
        LEFT JOIN batches b ON b.project_id = r.project_id AND b.name = r.batch_id""",
    "v_run_events": """
        SELECT r.batch_id, r.task_id, r.attempt, r.team, r.level, r.hops, r.model_name, r.success,
          e.*
        FROM events e JOIN runs r ON r.project_id = e.project_id AND r.run_id = e.run_id""",
    "v_figures": summary(BATCH, ",".join(all_figures())),
    "mv_batch_summary": summary(
        f"{BATCH}, team, level",
        """pass_at_1, format_invalid_rate, loop_rate, avg_turns, avg_tokens, tokens_per_success,
        p95_latency""",
        ", MAX((SELECT started_at FROM runs WHERE pk = run_pk)) AS last_started_at",
    ),
    "mv_passk": f"""
        SELECT {BATCH}, task_id, COUNT(*) AS k,
          {aggregate(all_figures()["pass_any"])} = 1 AS pass_any,
          {aggregate(all_figures()["pass_all"])} = 1 AS pass_all
        FROM run_facts WHERE batch_id IS NOT NULL AND success IS NOT NULL
        GROUP BY {BATCH}, task_id""",
    "mv_tool_summary": f"""
        SELECT {BATCH}, tool_name, {_total("calls")} AS calls,
          {_total("failed + empty")} AS errors,
          {_total("failed")} AS failed, {_total("empty")} AS empty,
          {ratio("SUM(t.latency_ms)", "SUM(timed_calls)")} AS avg_latency
        FROM run_tools t JOIN run_facts f ON f.run_pk = t.run_pk
        GROUP BY {BATCH}, tool_name""",
    "v_research_grounding": f"""
        SELECT {RUN}, hops, sources_present, {_CITATIONS},
          n_claims, n_supported, n_misattributed, duplicate_claims, verifier
        FROM run_facts""",
    "v_research_grounding_summary": summary(
        f"{BATCH}, hops",
        f"sources_present_rate,{_CITATIONS}, claim_verified_rate, misattribution, duplicate_claims",
    ),
    "v_analysis_grounded": f"""
        SELECT {RUN}, n_search, n_search_ok, needs_search, grounded, recency, report_sources
        FROM run_facts""",
    "v_analysis_grounded_summary": summary(
        BATCH, "grounded_pct, avg_search_calls, avg_search_ok, search_success_rate"
    ),
    "v_cppx_grounding": f"""
        SELECT {RUN}, n_facts, n_grounded, ground_ratio, objective_correct, structure_pass
        FROM run_facts""",
    "v_cppx_grounding_summary": summary(
        BATCH, "ground_ratio, objective_correct_rate, structure_pass_rate"
    ),
    "v_verification_quality": f"""
        SELECT {RUN}, success, critic_engaged, critic_routes, critic_msgs, revisions,
          false_approval, useful_rejection, verify_absent_fail
        FROM run_facts""",
    "v_run_features": _RUN_FEATURES,
}
# The name of one more view tells which text the others were made from.
_MARK = "pentad_views_"
_THESE = _MARK + hashlib.sha256(repr(VIEWS).encode()).hexdigest()[:16]


def has_current_views(tx: sa.Connection) -> bool:
    return _THESE in sa.inspect(tx).get_view_names()


def create_views(tx: sa.Connection) -> None:
    for name, query in (VIEWS | {_THESE: "SELECT 1 AS made"}).items():
        tx.exec_driver_sql(f"CREATE VIEW {name} AS {query}")


def drop_views(tx: sa.Connection) -> None:
    marks = [name for name in sa.inspect(tx).get_view_names() if name.startswith(_MARK)]
    for name in (*marks, *reversed(VIEWS)):
        tx.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
