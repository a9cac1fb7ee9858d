"""The facts of a cascade's tiers. Stored runs did not record them, so theirs stay unknown."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    for name in ("cheap_success", "cheap_errored"):
        op.add_column("run_facts", sa.Column(name, sa.Boolean()))
    for name in ("cheap_cost_usd", "gate_cost_usd", "strong_cost_usd"):
        op.add_column("run_facts", sa.Column(name, sa.Double()))
    for name in ("gate_margin", "gate_threshold"):
        op.add_column("run_facts", sa.Column(name, sa.Double()))
