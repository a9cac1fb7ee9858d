"""The public SQL views. The same text runs on SQLite and PostgreSQL, and nothing is materialised.

They are dropped before a migration and made afresh after it.
"""

import sqlalchemy as sa

RUN = "project_id, run_id, batch_id, task_id"
BATCH = "project_id, batch_id"
CITATION_FACTS = (
    "cite_precision",
    "cite_recall",
    "cite_f1",
    "citation_precision_entailment",
    "citation_recall_entailment",
    "citation_f1_entailment",
)


def _real(expression: str) -> str:
    return f"CAST({expression} AS DOUBLE PRECISION)"


def _mean(column: str) -> str:
    return f"AVG({_real(column)})"


def _rate(condition: str) -> str:
    return _mean(f"CAST({condition} AS INTEGER)")


def _count(condition: str) -> str:
    return f"COUNT(*) FILTER (WHERE {condition})"


def _total(column: str) -> str:
    return f"CAST(SUM({column}) AS BIGINT)"


def _ratio(above: str, below: str) -> str:
    return f"{_real(above)} / NULLIF({_real(below)}, 0)"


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

# SQLite has no percentile_cont. The 95th percentile stands at `target` in the sorted latencies,
# and each of its two neighbours weighs one less its distance from there.
_BATCH_SUMMARY = f"""
SELECT {BATCH}, team, level, COUNT(*) AS n_runs,
  {_rate("success")} AS pass_at_1,
  {_rate("NOT format_valid")} AS format_invalid_rate,
  CASE WHEN COUNT(looped) > 0 THEN {_rate("looped IS TRUE")} END AS loop_rate,
  {_mean("total_turns")} AS avg_turns,
  {_mean("total_tokens")} AS avg_tokens,
  {
    _ratio(
        "SUM(total_tokens) FILTER (WHERE success IS NOT NULL)",
        _count("success AND total_tokens IS NOT NULL"),
    )
} AS tokens_per_success,
  SUM(latency_ms * (1 - ABS(place - target))) FILTER (WHERE ABS(place - target) < 1)
    AS p95_latency,
  MAX(started_at) AS last_started_at
FROM (
  SELECT f.*, r.started_at,
    ROW_NUMBER() OVER (part ORDER BY f.latency_ms NULLS LAST) - 1 AS place,
    {_real("0.95")} * (COUNT(f.latency_ms) OVER part - 1) AS target
  FROM run_facts f JOIN runs r ON r.pk = f.run_pk
  WINDOW part AS (PARTITION BY f.project_id, f.batch_id, f.team, f.level)
) ranked
GROUP BY {BATCH}, team, level
"""

_RUN_FEATURES = f"""
SELECT r.project_id, r.run_id, r.batch_id, r.task_id,
  COUNT(e.seq) AS n_events,
  {_count("e.message_type = 'agent_message'")} AS agent_msgs,
  {_count("e.message_type = 'handoff'")} AS handoffs,
  {_count("e.message_type = 'tool_call'")} AS tool_calls,
  {_count("e.message_type = 'tool_result'")} AS tool_results,
  {_count("e.message_type = 'tool_error'")} AS tool_errors,
  {_count("e.message_type = 'tool_error'")} > 0 AS any_tool_err,
  {_count("e.message_type = 'selector_decision'")} AS selector_calls,
  MAX(f.revisions) AS revisions,
  COALESCE(MAX(f.critic_msgs), 0) + {_count("e.message_type = 'evaluator_score'")}
    AS verifications,
  COUNT(DISTINCT e.tool_name) AS distinct_tools,
  {_count("e.content_truncated AND e.message_type IN ('tool_result', 'tool_error')")}
    AS truncated_results,
  {_count("e.message_type = 'evaluator_score'")} AS evaluator_scores,
  MIN(e.seq) FILTER (WHERE e.message_type = 'tool_call') AS first_tool_seq,
  MAX(e.seq) FILTER (WHERE e.message_type = 'final_answer') AS final_seq
FROM runs r
LEFT JOIN run_facts f ON f.run_pk = r.pk
LEFT JOIN events e ON e.project_id = r.project_id AND e.run_id = r.run_id
GROUP BY r.project_id, r.run_id, r.batch_id, r.task_id
"""

_LOGGED = f"{_count('has_steps OR n_search > 0')} > 0"  # some run shows its steps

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
    "mv_batch_summary": _BATCH_SUMMARY,
    "mv_passk": f"""
        SELECT {BATCH}, task_id, COUNT(*) AS k,
          {_count("success")} > 0 AS pass_any, {_count("success")} = COUNT(*) AS pass_all
        FROM run_facts WHERE batch_id IS NOT NULL AND success IS NOT NULL
        GROUP BY {BATCH}, task_id""",
    "mv_tool_summary": f"""
        SELECT {BATCH}, tool_name, {_total("calls")} AS calls,
          {_total("failed + empty")} AS errors,
          {_total("failed")} AS failed, {_total("empty")} AS empty,
          {_ratio("SUM(t.latency_ms)", "SUM(timed_calls)")} AS avg_latency
        FROM run_tools t JOIN run_facts f ON f.run_pk = t.run_pk
        GROUP BY {BATCH}, tool_name""",
    "v_research_grounding": f"""
        SELECT {RUN}, hops, sources_present, {", ".join(CITATION_FACTS)},
          n_claims, n_supported, n_misattributed, duplicate_claims, verifier
        FROM run_facts""",
    "v_research_grounding_summary": f"""
        SELECT {BATCH}, hops, COUNT(*) AS n_runs,
          {_rate("sources_present")} AS sources_present_rate,
          {", ".join(f"{_mean(fact)} AS {fact}" for fact in CITATION_FACTS)},
          {_ratio("SUM(n_supported)", "SUM(n_claims)")} AS claim_verified_rate,
          {_ratio("SUM(n_misattributed)", "SUM(n_claims)")} AS misattribution,
          {_total("duplicate_claims")} AS duplicate_claims
        FROM run_facts GROUP BY {BATCH}, hops""",
    "v_analysis_grounded": f"""
        SELECT {RUN}, n_search, n_search_ok, needs_search, grounded, recency, report_sources
        FROM run_facts""",
    "v_analysis_grounded_summary": f"""
        SELECT {BATCH}, COUNT(*) AS n_runs,
          CASE WHEN {_count("n_search > 0 OR needs_search")} > 0
            THEN {_rate("grounded")} FILTER (WHERE needs_search IS NOT FALSE) END AS grounded_pct,
          CASE WHEN {_LOGGED} THEN {_mean("n_search")} END AS avg_search_calls,
          CASE WHEN {_LOGGED} THEN {_mean("n_search_ok")} END AS avg_search_ok,
          {_ratio("SUM(n_search_ok)", "SUM(n_search)")} AS search_success_rate
        FROM run_facts GROUP BY {BATCH}""",
    "v_cppx_grounding": f"""
        SELECT {RUN}, n_facts, n_grounded, ground_ratio, objective_correct, structure_pass
        FROM run_facts""",
    "v_cppx_grounding_summary": f"""
        SELECT {BATCH}, COUNT(*) AS n_runs, {_mean("ground_ratio")} AS ground_ratio,
          {_rate("objective_correct")} AS objective_correct_rate,
          {_rate("structure_pass")} AS structure_pass_rate
        FROM run_facts GROUP BY {BATCH}""",
    "v_verification_quality": f"""
        SELECT {RUN}, success, critic_engaged, critic_routes, critic_msgs, revisions,
          false_approval, useful_rejection, verify_absent_fail
        FROM run_facts""",
    "v_run_features": _RUN_FEATURES,
}


def create_views(tx: sa.Connection) -> None:
    for name, query in VIEWS.items():
        tx.exec_driver_sql(f"CREATE VIEW {name} AS {query}")


def drop_views(tx: sa.Connection) -> None:
    for name in reversed(VIEWS):
        tx.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
