"""Alembic's entry point. `store.migrate` hands it an open transaction."""

from alembic import context

from pentad.store.engine.migrate import VERSION_TABLE
from pentad.store.schema import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    version_table=VERSION_TABLE,
    transactional_ddl=True,
)
context.run_migrations()
