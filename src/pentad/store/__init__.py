"""Schema, migrations, views and queries: the only SQL."""
