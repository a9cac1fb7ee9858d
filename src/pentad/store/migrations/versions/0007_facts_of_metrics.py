"""What only a collection's metrics measured is a fact too: tokens in and out, and tool calls."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_FILL = """
UPDATE run_facts SET
  (input_tokens, output_tokens) = (SELECT input_tokens, output_tokens FROM runs WHERE pk = run_pk),
  (tool_calls, tool_errors) = (
    SELECT SUM(COALESCE(calls, 0)), SUM(COALESCE(failed + empty, 0))
    FROM runs LEFT JOIN run_tools t ON t.run_pk = pk
    WHERE pk = run_facts.run_pk AND (run_facts.has_steps OR {listed} IS NOT NULL))
"""


def upgrade() -> None:
    for name in ("input_tokens", "output_tokens", "tool_calls", "tool_errors"):
        op.add_column("run_facts", sa.Column(name, sa.BigInteger()))
    listed = "details -> 'tools_called'"
    if op.get_bind().dialect.name == "sqlite":
        listed = "json_extract(details, '$.tools_called')"
    op.execute(_FILL.format(listed=listed))
