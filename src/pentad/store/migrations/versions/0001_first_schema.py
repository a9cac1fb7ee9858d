"""The first schema."""

import sqlalchemy as sa
from alembic import op

from pentad.store.columns import Json, Key, Text, Time

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "judge_spend",
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("judge", Text(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=False),
        sa.Column("charged_usd", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("day", "judge", name=op.f("pk_judge_spend")),
    )
    op.create_table(
        "judge_turns",
        sa.Column("judge", Text(), nullable=False),
        sa.Column("last_turn", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("judge", name=op.f("pk_judge_turns")),
    )
    op.create_table(
        "projects",
        sa.Column("id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_projects")),
        sa.UniqueConstraint("name", name=op.f("uq_projects_name")),
    )
    op.create_table(
        "workers",
        sa.Column("name", Text(), nullable=False),
        sa.Column("alive_until", Time(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_workers")),
    )
    op.create_table(
        "batches",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("updated_at", Time(), nullable=False),
        sa.Column("details", Json(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_batches_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_batches")),
        sa.UniqueConstraint("project_id", "name", name=op.f("uq_batches_project_id_name")),
    )
    op.create_table(
        "collections",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("name_key", Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("updated_at", Time(), nullable=False),
        sa.Column("definition", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_collections_project_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_collections")),
        sa.UniqueConstraint(
            "project_id", "name_key", name=op.f("uq_collections_project_id_name_key")
        ),
    )
    op.create_table(
        "custom_metrics",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("name_key", Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("updated_at", Time(), nullable=False),
        sa.Column("definition", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_custom_metrics_project_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_custom_metrics")),
        sa.UniqueConstraint(
            "project_id", "name_key", name=op.f("uq_custom_metrics_project_id_name_key")
        ),
    )
    op.create_table(
        "datasets",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("alias", Text(), nullable=False),
        sa.Column("multi_turn", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("latest", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_datasets_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_datasets")),
        sa.UniqueConstraint("project_id", "alias", name=op.f("uq_datasets_project_id_alias")),
    )
    op.create_table(
        "jobs",
        sa.Column("job_id", Key, nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("key", Text(), nullable=False),
        sa.Column("batch_id", Text(), nullable=True),
        sa.Column("status", Text(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("takeovers", sa.Integer(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("due_at", Time(), nullable=False),
        sa.Column("leased_until", Time(), nullable=True),
        sa.Column("worker", Text(), nullable=True),
        sa.Column("error", Text(), nullable=True),
        sa.Column("payload", Json(), nullable=False),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'failed')", name=op.f("ck_jobs_status")
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_jobs_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("job_id", name=op.f("pk_jobs")),
        sa.UniqueConstraint("project_id", "kind", "key", name=op.f("uq_jobs_project_id_kind_key")),
        sqlite_autoincrement=True,
    )
    op.create_index(
        "ix_jobs_batch",
        "jobs",
        ["project_id", "batch_id"],
        unique=False,
        sqlite_where=sa.text("batch_id IS NOT NULL"),
        postgresql_where=sa.text("batch_id IS NOT NULL"),
    )
    op.create_index(op.f("ix_jobs_status_due_at"), "jobs", ["status", "due_at"], unique=False)
    op.create_table(
        "judge_cache",
        sa.Column("project_id", Key, nullable=False),
        sa.Column("key", Text(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("reply", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_judge_cache_project_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("project_id", "key", name=op.f("pk_judge_cache")),
    )
    op.create_table(
        "keys",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=True),
        sa.Column("ending", Text(), nullable=True),
        sa.Column("read_only", sa.Boolean(), nullable=False),
        sa.Column("from_environment", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("revoked_at", Time(), nullable=True),
        sa.Column("sha256", Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_keys_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_keys")),
        sa.UniqueConstraint("sha256", name=op.f("uq_keys_sha256")),
    )
    op.create_table(
        "runs",
        sa.Column("pk", Key, nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("run_id", Text(), nullable=False),
        sa.Column("status", Text(), nullable=False),
        sa.Column("recorded_at", Time(), nullable=False),
        sa.Column("listed_at", Time(), nullable=False),
        sa.Column("started_at", Time(), nullable=True),
        sa.Column("batch_id", Text(), nullable=True),
        sa.Column("task_id", Text(), nullable=True),
        sa.Column("team", Text(), nullable=True),
        sa.Column("level", Text(), nullable=True),
        sa.Column("model_name", Text(), nullable=True),
        sa.Column("terminated_by", Text(), nullable=True),
        sa.Column("grader", Text(), nullable=True),
        sa.Column("graded_by", Text(), nullable=True),
        sa.Column("failure_stage", Text(), nullable=True),
        sa.Column("root_cause", Text(), nullable=True),
        sa.Column("cause_source", Text(), nullable=True),
        sa.Column("name", Text(), nullable=True),
        sa.Column("environment", Text(), nullable=True),
        sa.Column("thread_id", Text(), nullable=True),
        sa.Column("user_id", Text(), nullable=True),
        sa.Column("content_hash", Text(), nullable=True),
        sa.Column("attempt", sa.BigInteger(), nullable=True),
        sa.Column("hops", sa.BigInteger(), nullable=True),
        sa.Column("seed", sa.BigInteger(), nullable=True),
        sa.Column("max_messages", sa.BigInteger(), nullable=True),
        sa.Column("total_turns", sa.BigInteger(), nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("total_tokens", sa.BigInteger(), nullable=True),
        sa.Column("overhead_tokens", sa.BigInteger(), nullable=True),
        sa.Column("temperature", sa.Double(), nullable=True),
        sa.Column("cost_usd", sa.Double(), nullable=True),
        sa.Column("latency_ms", sa.Double(), nullable=True),
        sa.Column("success", sa.Boolean(), nullable=True),
        sa.Column("format_valid", sa.Boolean(), nullable=True),
        sa.Column("escalated", sa.Boolean(), nullable=True),
        sa.Column("stop_reason", Text(), nullable=True),
        sa.Column("grade_error", Text(), nullable=True),
        sa.Column("cause_note", Text(), nullable=True),
        sa.Column("expected", Text(), nullable=True),
        sa.Column("input", Text(), nullable=True),
        sa.Column("output", Text(), nullable=True),
        sa.Column("tags", Json(), nullable=True),
        sa.Column("marks", Json(), nullable=True),
        sa.Column("judge_meta", Json(), nullable=True),
        sa.Column("metadata", Json(), nullable=True),
        sa.Column("details", Json(), nullable=True),
        sa.CheckConstraint(
            "failure_stage IN ('planning', 'routing', 'tool_use', 'reasoning', 'verification', 'termination')",
            name=op.f("ck_runs_failure_stage"),
        ),
        sa.CheckConstraint(
            "status <> 'completed' OR expected IS NULL OR success IS NOT NULL OR grade_error IS NOT NULL",
            name=op.f("ck_runs_graded"),
        ),
        sa.CheckConstraint(
            "status IN ('running', 'completed', 'crashed', 'timeout')", name=op.f("ck_runs_status")
        ),
        sa.CheckConstraint(
            "terminated_by IN ('approve', 'max_messages', 'error', 'finished', 'other')",
            name=op.f("ck_runs_terminated_by"),
        ),
        sa.CheckConstraint(
            "batch_id IS NULL OR (task_id IS NOT NULL AND attempt IS NOT NULL AND attempt >= 1)",
            name=op.f("ck_runs_attempt"),
        ),
        sa.CheckConstraint(
            "failure_stage IS NULL OR root_cause IS NOT NULL", name=op.f("ck_runs_cause")
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_runs_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name=op.f("pk_runs")),
        sa.UniqueConstraint("project_id", "run_id", name=op.f("uq_runs_project_id_run_id")),
    )
    op.create_index(
        "ix_runs_in_thread",
        "runs",
        ["project_id", "thread_id", "listed_at", "pk"],
        unique=False,
        sqlite_where=sa.text("thread_id IS NOT NULL"),
        postgresql_where=sa.text("thread_id IS NOT NULL"),
    )
    op.create_index(
        "ix_runs_listed", "runs", ["project_id", "listed_at", "pk", "batch_id"], unique=False
    )
    op.create_index(
        "ix_runs_running",
        "runs",
        ["project_id", "batch_id"],
        unique=False,
        sqlite_where=sa.text("status = 'running'"),
        postgresql_where=sa.text("status = 'running'"),
    )
    op.create_index(
        "ix_runs_traces",
        "runs",
        ["project_id", "listed_at", "pk", "environment"],
        unique=False,
        sqlite_where=sa.text("batch_id IS NULL"),
        postgresql_where=sa.text("batch_id IS NULL"),
    )
    op.create_index(
        "uq_runs_attempt",
        "runs",
        ["project_id", "batch_id", "task_id", "attempt"],
        unique=True,
        sqlite_where=sa.text("batch_id IS NOT NULL"),
        postgresql_where=sa.text("batch_id IS NOT NULL"),
    )
    op.create_table(
        "annotations",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("run_pk", Key, autoincrement=False, nullable=True),
        sa.Column("span_id", Text(), nullable=True),
        sa.Column("thread_id", Text(), nullable=True),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("source", Text(), nullable=False),
        sa.Column("field_type", Text(), nullable=False),
        sa.Column("value", Json(), nullable=False),
        sa.Column("name", Text(), nullable=True),
        sa.Column("claim_id", Text(), nullable=True),
        sa.Column("claim_text", Text(), nullable=True),
        sa.Column("sampled", sa.Boolean(), nullable=True),
        sa.Column("user_id", Text(), nullable=True),
        sa.Column("explanation", Text(), nullable=True),
        sa.Column("expected", Text(), nullable=True),
        sa.CheckConstraint(
            "(run_pk IS NULL) <> (thread_id IS NULL)", name=op.f("ck_annotations_target")
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_annotations_project_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_annotations_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_annotations")),
    )
    op.create_index(
        "ix_annotations_named",
        "annotations",
        ["project_id"],
        unique=False,
        sqlite_where=sa.text("name IS NOT NULL OR claim_id IS NOT NULL"),
        postgresql_where=sa.text("name IS NOT NULL OR claim_id IS NOT NULL"),
    )
    op.create_index(
        op.f("ix_annotations_project_id_created_at"),
        "annotations",
        ["project_id", "created_at"],
        unique=False,
    )
    op.create_index(op.f("ix_annotations_run_pk"), "annotations", ["run_pk"], unique=False)
    op.create_index(
        "ix_annotations_thread",
        "annotations",
        ["project_id", "thread_id"],
        unique=False,
        sqlite_where=sa.text("thread_id IS NOT NULL"),
        postgresql_where=sa.text("thread_id IS NOT NULL"),
    )
    op.create_table(
        "dataset_versions",
        sa.Column("id", Text(), nullable=False),
        sa.Column("dataset_id", Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"],
            ["datasets.id"],
            name=op.f("fk_dataset_versions_dataset_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_dataset_versions")),
        sa.UniqueConstraint(
            "dataset_id", "number", name=op.f("uq_dataset_versions_dataset_id_number")
        ),
    )
    op.create_table(
        "goldens",
        sa.Column("pk", Key, nullable=False),
        sa.Column("id", Text(), nullable=False),
        sa.Column("dataset_id", Text(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("finalized", sa.Boolean(), nullable=False),
        sa.Column("task", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name=op.f("fk_goldens_dataset_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("pk", name=op.f("pk_goldens")),
        sa.UniqueConstraint("id", name=op.f("uq_goldens_id")),
    )
    op.create_index(
        op.f("ix_goldens_dataset_id_number_finalized"),
        "goldens",
        ["dataset_id", "number", "finalized"],
        unique=False,
    )
    op.create_table(
        "rules",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("name", Text(), nullable=False),
        sa.Column("target", Text(), nullable=False),
        sa.Column("collection_id", Text(), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("sample_rate", sa.Double(), nullable=False),
        sa.Column("span_type", Text(), nullable=True),
        sa.Column("idle_seconds", sa.Integer(), nullable=True),
        sa.Column("overwrite", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("updated_at", Time(), nullable=False),
        sa.Column("description", Text(), nullable=True),
        sa.Column("filters", Json(), nullable=True),
        sa.CheckConstraint("target IN ('run', 'span', 'thread')", name=op.f("ck_rules_target")),
        sa.ForeignKeyConstraint(
            ["collection_id"],
            ["collections.id"],
            name=op.f("fk_rules_collection_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_rules_project_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_rules")),
        sa.UniqueConstraint("project_id", "name", name=op.f("uq_rules_project_id_name")),
    )
    op.create_table(
        "run_agents",
        sa.Column("run_pk", Key, autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("agent_name", Text(), nullable=False),
        sa.Column("turns", sa.BigInteger(), nullable=True),
        sa.Column("total_tokens", sa.BigInteger(), nullable=True),
        sa.Column("tool_calls", sa.BigInteger(), nullable=True),
        sa.Column("cost_usd", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_run_agents_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_pk", "position", name=op.f("pk_run_agents")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "run_facts",
        sa.Column("run_pk", Key, autoincrement=False, nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("run_id", Text(), nullable=False),
        sa.Column("listed_at", Time(), nullable=False),
        sa.Column("batch_id", Text(), nullable=True),
        sa.Column("task_id", Text(), nullable=True),
        sa.Column("team", Text(), nullable=True),
        sa.Column("level", Text(), nullable=True),
        sa.Column("model_name", Text(), nullable=True),
        sa.Column("environment", Text(), nullable=True),
        sa.Column("thread_id", Text(), nullable=True),
        sa.Column("user_id", Text(), nullable=True),
        sa.Column("hops", sa.BigInteger(), nullable=True),
        sa.Column("verifier", Text(), nullable=True),
        sa.Column("language", Text(), nullable=True),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.Column("uses", sa.LargeBinary(), nullable=False),
        sa.Column("success", sa.Boolean(), nullable=True),
        sa.Column("errored", sa.Boolean(), nullable=True),
        sa.Column("format_valid", sa.Boolean(), nullable=True),
        sa.Column("success_ws_robust", sa.Boolean(), nullable=True),
        sa.Column("field_accuracy", sa.Double(), nullable=True),
        sa.Column("exec_correct", sa.Boolean(), nullable=True),
        sa.Column("sql_valid", sa.Boolean(), nullable=True),
        sa.Column("objective_correct", sa.Boolean(), nullable=True),
        sa.Column("structure_pass", sa.Boolean(), nullable=True),
        sa.Column("total_tokens", sa.BigInteger(), nullable=True),
        sa.Column("overhead_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost_usd", sa.Double(), nullable=True),
        sa.Column("escalated", sa.Boolean(), nullable=True),
        sa.Column("verify_cost_usd", sa.Double(), nullable=True),
        sa.Column("verify_latency_ms", sa.Double(), nullable=True),
        sa.Column("n_timed_verdicts", sa.BigInteger(), nullable=True),
        sa.Column("looped", sa.Boolean(), nullable=True),
        sa.Column("total_turns", sa.BigInteger(), nullable=True),
        sa.Column("latency_ms", sa.Double(), nullable=True),
        sa.Column("temperature", sa.Double(), nullable=True),
        sa.Column("sources_present", sa.Boolean(), nullable=True),
        sa.Column("cite_precision", sa.Double(), nullable=True),
        sa.Column("cite_recall", sa.Double(), nullable=True),
        sa.Column("cite_f1", sa.Double(), nullable=True),
        sa.Column("n_search", sa.BigInteger(), nullable=True),
        sa.Column("n_search_ok", sa.BigInteger(), nullable=True),
        sa.Column("needs_search", sa.Boolean(), nullable=True),
        sa.Column("grounded", sa.Boolean(), nullable=True),
        sa.Column("n_facts", sa.BigInteger(), nullable=True),
        sa.Column("n_grounded", sa.BigInteger(), nullable=True),
        sa.Column("ground_ratio", sa.Double(), nullable=True),
        sa.Column("recency", sa.Double(), nullable=True),
        sa.Column("report_sources", sa.BigInteger(), nullable=True),
        sa.Column("citation_recall_entailment", sa.Double(), nullable=True),
        sa.Column("citation_precision_entailment", sa.Double(), nullable=True),
        sa.Column("citation_f1_entailment", sa.Double(), nullable=True),
        sa.Column("citation_f1_confident", sa.Double(), nullable=True),
        sa.Column("n_claims", sa.BigInteger(), nullable=True),
        sa.Column("n_supported", sa.BigInteger(), nullable=True),
        sa.Column("n_misattributed", sa.BigInteger(), nullable=True),
        sa.Column("n_confidently_misattributed", sa.BigInteger(), nullable=True),
        sa.Column("duplicate_claims", sa.BigInteger(), nullable=True),
        sa.Column("critic_engaged", sa.Boolean(), nullable=True),
        sa.Column("critic_msgs", sa.BigInteger(), nullable=True),
        sa.Column("critic_routes", sa.BigInteger(), nullable=True),
        sa.Column("revisions", sa.BigInteger(), nullable=True),
        sa.Column("false_approval", sa.Boolean(), nullable=True),
        sa.Column("useful_rejection", sa.Boolean(), nullable=True),
        sa.Column("verify_absent_fail", sa.Boolean(), nullable=True),
        sa.Column("right_examined", sa.BigInteger(), nullable=True),
        sa.Column("right_accepted", sa.BigInteger(), nullable=True),
        sa.Column("wrong_examined", sa.BigInteger(), nullable=True),
        sa.Column("wrong_rejected", sa.BigInteger(), nullable=True),
        sa.Column("has_sources", sa.Boolean(), nullable=True),
        sa.Column("cause_number", sa.BigInteger(), nullable=True),
        sa.Column("cause_rank", sa.BigInteger(), nullable=True),
        sa.Column("has_steps", sa.Boolean(), nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_run_facts_project_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_run_facts_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_pk", name=op.f("pk_run_facts")),
    )
    op.create_index(
        op.f("ix_run_facts_project_id_batch_id_listed_at"),
        "run_facts",
        ["project_id", "batch_id", "listed_at"],
        unique=False,
    )
    op.create_table(
        "run_tools",
        sa.Column("run_pk", Key, autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("tool_name", Text(), nullable=False),
        sa.Column("calls", sa.BigInteger(), nullable=True),
        sa.Column("failed", sa.BigInteger(), nullable=True),
        sa.Column("empty", sa.BigInteger(), nullable=True),
        sa.Column("timed_calls", sa.BigInteger(), nullable=True),
        sa.Column("latency_ms", sa.Double(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_run_tools_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_pk", "position", name=op.f("pk_run_tools")),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "scores",
        sa.Column("score_id", Key, nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("run_pk", Key, autoincrement=False, nullable=True),
        sa.Column("item", Text(), nullable=False),
        sa.Column("target", Text(), nullable=False),
        sa.Column("run_id", Text(), nullable=True),
        sa.Column("span_id", Text(), nullable=True),
        sa.Column("thread_id", Text(), nullable=True),
        sa.Column("is_current", sa.Boolean(), nullable=False),
        sa.Column("metric", Text(), nullable=False),
        sa.Column("axis", Text(), nullable=False),
        sa.Column("status", Text(), nullable=False),
        sa.Column("value", sa.Double(), nullable=True),
        sa.Column("passed", sa.Boolean(), nullable=True),
        sa.Column("collection", Text(), nullable=True),
        sa.Column("threshold", sa.Double(), nullable=True),
        sa.Column("strict_mode", sa.Boolean(), nullable=False),
        sa.Column("metric_version", Text(), nullable=True),
        sa.Column("judge", Text(), nullable=True),
        sa.Column("fingerprint", Text(), nullable=False),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("cost_usd", sa.Double(), nullable=True),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("settings", Json(), nullable=True),
        sa.Column("reason", Text(), nullable=True),
        sa.Column("verdicts", Json(), nullable=True),
        sa.Column("raw", Text(), nullable=True),
        sa.CheckConstraint(
            "(status = 'scored') = (value IS NOT NULL)", name=op.f("ck_scores_value")
        ),
        sa.CheckConstraint(
            "status IN ('scored', 'skipped', 'error')", name=op.f("ck_scores_status")
        ),
        sa.CheckConstraint("target IN ('run', 'span', 'thread')", name=op.f("ck_scores_target")),
        sa.ForeignKeyConstraint(
            ["project_id"], ["projects.id"], name=op.f("fk_scores_project_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_scores_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("score_id", name=op.f("pk_scores")),
    )
    op.create_index(
        "ix_scores_newest",
        "scores",
        ["project_id", "created_at", "score_id"],
        unique=False,
        sqlite_where=sa.text("is_current"),
        postgresql_where=sa.text("is_current"),
    )
    op.create_index(op.f("ix_scores_run_pk"), "scores", ["run_pk"], unique=False)
    op.create_index(
        "ix_scores_thread",
        "scores",
        ["project_id", "thread_id"],
        unique=False,
        sqlite_where=sa.text("run_pk IS NULL"),
        postgresql_where=sa.text("run_pk IS NULL"),
    )
    op.create_index(
        "uq_scores_current",
        "scores",
        ["project_id", "item", "metric"],
        unique=True,
        sqlite_where=sa.text("is_current"),
        postgresql_where=sa.text("is_current"),
    )
    op.create_table(
        "sign_ins",
        sa.Column("sha256", Text(), nullable=False),
        sa.Column("key_id", Text(), nullable=False),
        sa.Column("expires_at", Time(), nullable=False),
        sa.ForeignKeyConstraint(
            ["key_id"], ["keys.id"], name=op.f("fk_sign_ins_key_id"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_sign_ins")),
    )
    op.create_table(
        "spans",
        sa.Column("run_pk", Key, autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("run_block", sa.BigInteger(), nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("seq", sa.BigInteger(), nullable=False),
        sa.Column("started_at", Time(), nullable=True),
        sa.Column("result_seq", sa.BigInteger(), nullable=True),
        sa.Column("input_tokens", sa.BigInteger(), nullable=True),
        sa.Column("output_tokens", sa.BigInteger(), nullable=True),
        sa.Column("tokens", sa.BigInteger(), nullable=True),
        sa.Column("latency_ms", sa.Double(), nullable=True),
        sa.Column("cost_usd", sa.Double(), nullable=True),
        sa.Column("call_failed", sa.Boolean(), nullable=True),
        sa.Column("content_shown", sa.Integer(), nullable=True),
        sa.Column("result_shown", sa.Integer(), nullable=True),
        sa.Column("span_id", Text(), nullable=True),
        sa.Column("parent_id", Text(), nullable=True),
        sa.Column("name", Text(), nullable=True),
        sa.Column("agent_name", Text(), nullable=True),
        sa.Column("agent_role", Text(), nullable=True),
        sa.Column("model_name", Text(), nullable=True),
        sa.Column("call_id", Text(), nullable=True),
        sa.Column("tool_name", Text(), nullable=True),
        sa.Column("selected_next_agent", Text(), nullable=True),
        sa.Column("tool_result_hash", Text(), nullable=True),
        sa.Column("error", Text(), nullable=True),
        sa.Column("tool_error", Text(), nullable=True),
        sa.Column("selector_reason", Json(), nullable=True),
        sa.Column("eval_meta", Json(), nullable=True),
        sa.Column("tool_args", Json(), nullable=True),
        sa.Column("content", Text(), nullable=True),
        sa.Column("tool_result", Text(), nullable=True),
        sa.Column("input", Text(), nullable=True),
        sa.Column("details", Json(), nullable=True),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_spans_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_pk", "position", name=op.f("pk_spans")),
    )
    op.create_index(
        "ix_spans_span_id",
        "spans",
        ["run_block", "span_id"],
        unique=False,
        sqlite_where=sa.text("span_id IS NOT NULL"),
        postgresql_where=sa.text("span_id IS NOT NULL"),
    )
    op.create_table(
        "test_runs",
        sa.Column("id", Text(), nullable=False),
        sa.Column("project_id", Key, nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("multi_turn", sa.Boolean(), nullable=False),
        sa.Column("cases_received", sa.BigInteger(), nullable=False),
        sa.Column("cases_awaited", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("summary_is_current", sa.Boolean(), nullable=False),
        sa.Column("first_run_pk", sa.BigInteger(), nullable=True),
        sa.Column("last_run_pk", sa.BigInteger(), nullable=True),
        sa.Column("last_score_id", sa.BigInteger(), nullable=True),
        sa.Column("identifier", Text(), nullable=True),
        sa.Column("collection", Json(), nullable=True),
        sa.Column("summary", Json(), nullable=True),
        sa.ForeignKeyConstraint(
            ["id"], ["batches.id"], name=op.f("fk_test_runs_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_test_runs_project_id"),
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_test_runs")),
    )
    op.create_index(
        op.f("ix_test_runs_project_id_created_at"),
        "test_runs",
        ["project_id", "created_at"],
        unique=False,
    )
    op.create_table(
        "trace_links",
        sa.Column("project_id", Key, nullable=False),
        sa.Column("trace_id", Text(), nullable=False),
        sa.Column("run_pk", Key, autoincrement=False, nullable=True),
        sa.ForeignKeyConstraint(
            ["project_id"],
            ["projects.id"],
            name=op.f("fk_trace_links_project_id"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_trace_links_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("project_id", "trace_id", name=op.f("pk_trace_links")),
    )
    op.create_index(op.f("ix_trace_links_run_pk"), "trace_links", ["run_pk"], unique=False)
    op.execute("INSERT INTO projects (name, created_at) VALUES ('default', CURRENT_TIMESTAMP)")
