"""On SQLite, an index of the spans that failed."""

from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    if op.get_bind().dialect.name == "sqlite":
        op.execute(
            "CREATE INDEX ix_spans_failed ON spans (run_pk) "
            "WHERE coalesce(error, tool_error, CASE WHEN call_failed THEN tool_result END) IS NOT NULL"
        )
