"""All that has changed since 0.1.0."""

from collections import Counter

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json, Key, Text, Time
from pentad.text.places import sentence_finder

revision = "0007"
down_revision = "0001"

_RUNS_AT_ONCE = 200
_LACKS = (
    "The case has no %",
    "The case's % is empty, so there is nothing to judge.",
    "No turn of the conversation has %",
    "% is not measured for this run.",
)
_FILL_FACTS = """
UPDATE run_facts SET
  (input_tokens, output_tokens) = (SELECT input_tokens, output_tokens FROM runs WHERE pk = run_pk),
  (tool_calls, tool_errors) = (
    SELECT SUM(COALESCE(calls, 0)), SUM(COALESCE(failed + empty, 0))
    FROM runs LEFT JOIN run_tools t ON t.run_pk = pk
    WHERE pk = run_facts.run_pk AND (run_facts.has_steps OR {listed} IS NOT NULL))
"""
_runs = sa.table("runs", *map(sa.column, ("pk", "output", "expected")), sa.column("marks", Json()))


def upgrade() -> None:
    move_verdicts()
    keep_dataset_changes()
    add_score_details()
    mark_masked_alike()
    op.add_column("run_facts", sa.Column("graded_by_model", sa.Boolean()))
    add_facts_of_metrics()
    # The online jobs of traces and of threads keep the payloads that they have.
    op.execute("UPDATE jobs SET kind = 'score' WHERE kind IN ('trace', 'thread')")


def move_verdicts() -> None:
    """pentad's verdicts on claims leave the spans for a table of their own, and get positions."""
    owner = sa.ForeignKey("runs.pk", ondelete="CASCADE")
    verdicts = op.create_table(
        "verdicts",
        sa.Column("run_pk", Key, owner, primary_key=True, autoincrement=False),
        sa.Column("position", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("start", sa.Integer()),
        sa.Column("end", sa.Integer()),
        sa.Column("label", Text()),
        sa.Column("eval_meta", Json(), nullable=False),
    )
    tx = op.get_bind()
    spans = sa.table(
        "spans", *map(sa.column, ("run_pk", "position", "kind")), sa.column("eval_meta", Json())
    )
    judged = sa.select(spans.c.run_pk, spans.c.position, spans.c.eval_meta).where(
        spans.c.kind == "verdict"
    )
    moved = spans.delete().where(
        spans.c.run_pk == sa.bindparam("pk"), spans.c.position == sa.bindparam("at")
    )
    in_order = judged.order_by(spans.c.position)
    pks = tx.scalars(judged.with_only_columns(spans.c.run_pk).distinct()).all()
    for first in range(0, len(pks), _RUNS_AT_ONCE):
        some = pks[first : first + _RUNS_AT_ONCE]
        answers = tx.execute(sa.select(_runs.c.pk, _runs.c.output).where(_runs.c.pk.in_(some)))
        finders = {pk: sentence_finder(output or "") for pk, output in answers}
        rows, left, counts = [], [], Counter[int]()
        for pk, at, meta in tx.execute(in_order.where(spans.c.run_pk.in_(some))).all():
            if meta and meta.get("fingerprint"):  # the others came with their runs
                start, end = finders[pk](meta.get("claim_text") or "") or (None, None)
                place = {"run_pk": pk, "position": counts[pk], "start": start, "end": end}
                meta |= {"start": start, "end": end}
                rows.append(place | {"label": meta.get("label"), "eval_meta": meta})
                left.append({"pk": pk, "at": at})
                counts[pk] += 1
        if rows:
            tx.execute(verdicts.insert(), rows)
            tx.execute(moved, left)


def keep_dataset_changes() -> None:
    """So that they can be undone."""
    op.create_table(
        "dataset_changes",
        sa.Column("pk", Key, primary_key=True),
        sa.Column(
            "project_id", Key, sa.ForeignKey("projects.id", ondelete="CASCADE"), nullable=False
        ),
        sa.Column("alias", Text(), nullable=False),
        sa.Column("dataset_id", Text(), nullable=False),
        sa.Column("change_id", Text(), nullable=False),
        sa.Column("kind", Text(), nullable=False),
        sa.Column("n_goldens", sa.Integer(), nullable=False),
        sa.Column("undone", sa.Boolean(), nullable=False),
        sa.Column("created_at", Time(), nullable=False),
        sa.Column("table_name", Text(), nullable=False),
        sa.Column("former", Json(), nullable=False),
        sa.Index("ix_dataset_changes_project_id_alias", "project_id", "alias"),
    )


def add_score_details() -> None:
    """Whether a score was skipped for a missing field, and which visit of a thread it is of."""
    op.add_column("scores", sa.Column("missing_field", sa.Boolean()))
    op.add_column("scores", sa.Column("visit_at", Time()))
    scores = sa.table("scores", *map(sa.column, ("status", "reason", "missing_field")))
    lacked = sa.or_(*(scores.c.reason.like(words) for words in _LACKS))
    op.execute(
        scores.update().where(scores.c.status == "skipped", lacked).values(missing_field=True)
    )


def mark_masked_alike() -> None:
    """The runs whose answer or reference 0.1.0 masked, and which can never be compared again."""
    tx = op.get_bind()
    masked = sa.or_(*(_runs.c[name].like("%[masked]%") for name in ("output", "expected")))
    found = sa.select(_runs.c.pk, _runs.c.marks).where(_runs.c.expected.is_not(None), masked)
    if rows := [
        {"key": pk, "marks": [*(marks or ()), "masked_alike"]} for pk, marks in tx.execute(found)
    ]:
        tx.execute(_runs.update().where(_runs.c.pk == sa.bindparam("key")), rows)


def add_facts_of_metrics() -> None:
    """What only a collection's metrics measured is a fact too: tokens, and tool calls."""
    for name in ("input_tokens", "output_tokens", "tool_calls", "tool_errors"):
        op.add_column("run_facts", sa.Column(name, sa.BigInteger()))
    listed = "details -> 'tools_called'"
    if op.get_bind().dialect.name == "sqlite":
        listed = "json_extract(details, '$.tools_called')"
    op.execute(_FILL_FACTS.format(listed=listed))
