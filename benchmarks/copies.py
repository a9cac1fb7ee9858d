"""Large stores, made quickly in SQL, on either database and at any version."""

import os
from collections.abc import Iterable

import sqlalchemy as sa

from pentad.store.schema.runs import RUNS_PER_BLOCK

_TABLES = ("runs", "spans", "run_facts", "run_tools", "run_agents", "annotations")
_IDS = ("id", "run_id", "task_id", "thread_id", "item")

Copy = tuple[range, dict[str, str]]  # the originals' keys, and SQL for the columns that differ


def copy_runs(db: str, copies: Iterable[Copy], *, with_scores: bool = False) -> None:
    """Under new keys and ids. Copied scores count on a board, but no rescoring knows them."""
    is_sqlite, tables = "://" not in db, [*_TABLES, *["scores"] * with_scores]
    engine = sa.create_engine(f"sqlite:///{db}" if is_sqlite else db.replace(":", "+psycopg:", 1))
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        run = connection.exec_driver_sql
        for setting in ("journal_mode = OFF", "cache_size = -1000000") * is_sqlite:
            run(f"PRAGMA {setting}")
        next_key = "nextval('runs_pk_seq')"
        last = run(f"SELECT {'max(pk) FROM runs' if is_sqlite else next_key}").scalar_one()
        names = {t: [*run(f"SELECT * FROM {t} LIMIT 0").keys()] for t in tables}
        if not is_sqlite:
            run("SET enable_seqscan = off")  # a foreign key's plan is made while its table is small
        run("BEGIN")
        for originals, more in copies:
            shift, last = last + 1 - originals.start, last + len(originals)
            random = "lower(hex(randomblob(8)))" if is_sqlite else "left(md5(random()::text), 16)"
            changed = {name: f"{name} || '-{shift}'" for name in _IDS} | {
                **{key: f"{key} + {shift}" for key in ("pk", "run_pk")},
                "run_block": f"(run_pk + {shift}) / {RUNS_PER_BLOCK}",
                "span_id": f"CASE WHEN span_id IS NOT NULL THEN {random} END",
            }
            for table in tables:
                quoted = {name: f'"{name}"' for name in names[table] if name != "score_id"}
                values = ((changed | more).get(name, it) for name, it in quoted.items())
                key = "pk" if table == "runs" else "run_pk"
                chosen = f"{table} WHERE {key} BETWEEN {originals[0]} AND {originals[-1]}"
                into = f"{table} ({', '.join(quoted.values())})"
                run(f"INSERT INTO {into} SELECT {', '.join(values)} FROM {chosen}")
        run("COMMIT")
        if not is_sqlite:
            run(f"SELECT setval('runs_pk_seq', {last})")
        run("PRAGMA journal_mode = WAL" if is_sqlite else "VACUUM ANALYZE")
    engine.dispose()
    os.sync()


def copy_first(db: str, originals: int, times: int, **changed: str) -> None:
    copy_runs(db, [(range(1, originals + 1), changed)] * times)
