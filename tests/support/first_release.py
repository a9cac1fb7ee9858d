"""The store of 0.1.0, before any migration.

The dump beside this file is `pg_dump --inserts` of that store, as 0.1.0 restored it to PostgreSQL.
"""

import gzip
from pathlib import Path

from tests.support.needs import ROOT


def put_first_release(db):
    """In place of whatever `db` holds. No store may be open on it."""
    if "://" not in db:
        packed = ROOT / "tests/promises/releases/0.1.0/store.db.gz"
        Path(db).write_bytes(gzip.decompress(packed.read_bytes()))
        return
    import psycopg

    dump = gzip.decompress(Path(__file__).with_suffix(".postgresql.sql.gz").read_bytes())
    with psycopg.connect(db) as connection:
        connection.execute("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        connection.execute(dump)
