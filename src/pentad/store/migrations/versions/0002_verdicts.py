"""pentad's verdicts on claims leave the spans for a table of their own, and get positions."""

from collections import Counter

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json, Key, Text
from pentad.text.places import sentence_finder

revision = "0002"
down_revision = "0001"

_RUNS_AT_ONCE = 200


def upgrade() -> None:
    verdicts = op.create_table(
        "verdicts",
        sa.Column("run_pk", Key, autoincrement=False, nullable=False),
        sa.Column("position", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("start", sa.Integer()),
        sa.Column("end", sa.Integer()),
        sa.Column("label", Text()),
        sa.Column("eval_meta", Json(), nullable=False),
        sa.ForeignKeyConstraint(
            ["run_pk"], ["runs.pk"], name=op.f("fk_verdicts_run_pk"), ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("run_pk", "position", name=op.f("pk_verdicts")),
    )
    op.add_column("run_facts", sa.Column("graded_by_model", sa.Boolean()))

    tx = op.get_bind()
    runs = sa.table("runs", sa.column("pk"), sa.column("output"))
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
        answers = tx.execute(sa.select(runs).where(runs.c.pk.in_(some)))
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
