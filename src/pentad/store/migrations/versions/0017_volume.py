"""On PostgreSQL, partitions of spans and an index for search."""

from alembic import op

from pentad.store.schema.partitions import partition_spans
from pentad.store.schema.search import create_search_index

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    if (tx := op.get_bind()).dialect.name == "postgresql":
        partition_spans(tx)
        create_search_index(tx)
