"""Mark the runs whose answer or reference 0.1.0 masked, and which can never be compared again."""

import sqlalchemy as sa
from alembic import op

from pentad.store.schema.columns import Json

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    tx = op.get_bind()
    runs = sa.table(
        "runs", *map(sa.column, ("pk", "output", "expected")), sa.column("marks", Json())
    )
    masked = sa.or_(*(runs.c[name].like("%[masked]%") for name in ("output", "expected")))
    found = sa.select(runs.c.pk, runs.c.marks).where(runs.c.expected.is_not(None), masked)
    if rows := [
        {"key": pk, "marks": [*(marks or ()), "masked_alike"]} for pk, marks in tx.execute(found)
    ]:
        tx.execute(runs.update().where(runs.c.pk == sa.bindparam("key")), rows)
