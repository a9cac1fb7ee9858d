"""On PostgreSQL, `spans` is partitioned by ranges of its runs' keys.

A range is a day's: its number is that of the UTC day since 1970. Range 0, `spans_first`, holds the
spans of batches, and of traces until the store is large. `store/runs/partitions.py` keeps them up.
"""

import sqlalchemy as sa

KEYS_PER_RANGE = 2**36  # keys stay below 2^53, which JSON and floats hold, for three centuries
FIRST_PARTITION = "spans_first"
BATCH_KEYS = "pentad_batch_keys"
FIRST_BATCH_KEY = KEYS_PER_RANGE // 2

_GRANTS = """
SELECT format('GRANT %%s ON spans TO %%s', privilege_type,
              CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
FROM pg_class, aclexplode(relacl) WHERE oid = 'spans'::regclass"""
_OTHERS_VIEWS = """
SELECT DISTINCT format('CREATE OR REPLACE VIEW %%s %%s AS %%s', view.oid::regclass,
    'WITH (' || array_to_string(reloptions, ',') || ')', pg_get_viewdef(view.oid))
FROM pg_depend JOIN pg_rewrite rule ON rule.oid = objid JOIN pg_class view ON view.oid = ev_class
WHERE classid = 'pg_rewrite'::regclass AND refobjid = 'spans'::regclass AND relkind = 'v'"""


def partition_spans(tx: sa.Connection) -> None:
    """The table as it is becomes the first partition, so no row is copied."""
    # Grants and views would follow the table to its new name, and miss every later partition.
    kept = [said for each in (_GRANTS, _OTHERS_VIEWS) for (said,) in tx.exec_driver_sql(each, ())]
    for statement in (
        f"ALTER TABLE spans RENAME TO {FIRST_PARTITION}",
        f"ALTER INDEX pk_spans RENAME TO {FIRST_PARTITION}_pkey",
        f"ALTER INDEX ix_spans_span_id RENAME TO {FIRST_PARTITION}_span_id",
        f"""CREATE TABLE spans (
            LIKE {FIRST_PARTITION},
            CONSTRAINT pk_spans PRIMARY KEY (run_pk, position),
            CONSTRAINT fk_spans_run_pk FOREIGN KEY (run_pk) REFERENCES runs ON DELETE CASCADE
        ) PARTITION BY RANGE (run_pk)""",
        "CREATE INDEX ix_spans_span_id ON spans (run_block, span_id) WHERE span_id IS NOT NULL",
        f"ALTER TABLE spans ATTACH PARTITION {FIRST_PARTITION} "
        f"FOR VALUES FROM (MINVALUE) TO ({KEYS_PER_RANGE})",
        f"CREATE SEQUENCE {BATCH_KEYS} START {FIRST_BATCH_KEY} OWNED BY spans.run_pk",
        *kept,
    ):
        tx.exec_driver_sql(statement.replace("%", "%%"), ())
