"""PostgreSQL's index of runs' texts. It is derived, so it is in no backup.

A write only notes which runs it has changed, by triggers that no write can pass by.
`store/runs/search.py` indexes those afterwards, and searches.
"""

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY

GRAMS = ARRAY(sa.SmallInteger)

# Null for a run that is too long to index.
search_index = sa.table("pentad_search", sa.column("run_pk"), sa.column("grams", GRAMS))
# It has no key and no index, so that a row costs a write next to nothing.
unindexed = sa.table("pentad_unindexed", sa.column("run_pk"), sa.column("ctid"))

_ALL_ROWS = "REFERENCING NEW TABLE AS changed FOR EACH STATEMENT"
_ERRORS = (
    "FOR EACH ROW WHEN (NEW.error IS NOT NULL OR NEW.tool_error IS NOT NULL OR NEW.call_failed)"
)
_TRIGGERS = [
    ("new_runs", "INSERT ON runs", _ALL_ROWS, "SELECT pk FROM changed"),
    ("changed_runs", "UPDATE ON runs", _ALL_ROWS, "SELECT pk FROM changed"),
    ("tools", "INSERT ON run_tools", _ALL_ROWS, "SELECT DISTINCT run_pk FROM changed"),
    ("errors", "INSERT OR UPDATE ON spans", _ERRORS, "VALUES (NEW.run_pk)"),
]


def create_search_index(tx: sa.Connection) -> None:
    index = search_index.name
    for statement in (
        f"CREATE TABLE {index} "
        "(run_pk bigint PRIMARY KEY REFERENCES runs ON DELETE CASCADE, grams smallint[])",
        f"CREATE INDEX {index}_grams ON {index} USING gin (grams)",
        f"CREATE INDEX {index}_too_long ON {index} (run_pk) WHERE grams IS NULL",
        f"CREATE TABLE {unindexed.name} AS SELECT pk AS run_pk FROM runs ORDER BY pk",
        f"ALTER TABLE {unindexed.name} REPLICA IDENTITY FULL",  # or a publication forbids deletes
    ):
        tx.exec_driver_sql(statement)
    for name, event, rows, keys in _TRIGGERS:
        tx.exec_driver_sql(
            f"CREATE FUNCTION pentad_note_{name}() RETURNS trigger LANGUAGE plpgsql AS "
            f"'BEGIN INSERT INTO {unindexed.name} {keys}; RETURN NULL; END'; "
            f"CREATE TRIGGER pentad_note_{name} AFTER {event} {rows} "
            f"EXECUTE FUNCTION pentad_note_{name}()"
        )
