"""Large PostgreSQL stores, made quickly."""

import psycopg

from pentad.store.schema.runs import RUNS_PER_BLOCK


def copy_runs(url: str, originals: int, times: int, arrived: str = "recorded_at") -> None:
    """Copy the first runs, with their spans and facts, under new keys and random ids."""
    with psycopg.connect(url, autocommit=True) as db:
        (last,) = db.execute("SELECT nextval('runs_pk_seq')").fetchone()
        shift = f"{last} + copy * {originals}"
        changed = {
            "pk": f"pk + {shift}",
            "run_pk": f"run_pk + {shift}",
            "run_block": f"(run_pk + {shift}) / {RUNS_PER_BLOCK}",
            "run_id": f"md5(run_id || {shift})",
            "span_id": f"left(md5(span_id || {shift}), 16)",
            "thread_id": f"thread_id || '-' || {shift}",
            "recorded_at": arrived,
        }
        for table in ("runs", "spans", "run_facts", "run_tools", "run_agents"):
            names = [column.name for column in db.execute(f"TABLE {table} LIMIT 0").description]
            columns = ", ".join(changed.get(name, f'"{name}"') for name in names)
            key = "pk" if table == "runs" else "run_pk"
            db.execute(
                f"INSERT INTO {table} SELECT {columns} FROM generate_series(0, {times - 1}) copy, "
                f"{table} WHERE {key} <= {originals} ORDER BY copy, {key}"
            )
            db.execute(f"ANALYZE {table}")
        db.execute("SELECT setval('runs_pk_seq', max(pk)) FROM runs")
