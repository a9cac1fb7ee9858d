"""The online jobs of traces and of threads become "score" jobs, with the payloads that they have."""

from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.execute("UPDATE jobs SET kind = 'score' WHERE kind IN ('trace', 'thread')")
