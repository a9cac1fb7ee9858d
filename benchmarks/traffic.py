"""A large store of traces as 0.1.0 left it, on either database.

0.1.0 itself stores two stretches of three hours, a steady one and one with a worse prompt, when it
runs this file. They are then copied in SQL along the days.
"""

import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa

START = datetime(2026, 1, 1, tzinfo=UTC)
STEADY_DAYS, WORSE_DAYS = 30, 3
SPANS_PER_TRACE = 5
_STRETCH_HOURS = 3
_COPIES_A_DAY = 24 // _STRETCH_HOURS
_TABLES = ("runs", "spans", "run_facts", "run_tools", "run_agents", "scores")


def write_released_store(db: str, spans_in_30_days: int) -> None:
    from benchmarks.harness import released_source

    each = spans_in_30_days // (SPANS_PER_TRACE * STEADY_DAYS * _COPIES_A_DAY)
    environment = os.environ | {"PYTHONPATH": str(released_source())}
    subprocess.run([sys.executable, "-P", __file__, db, str(each)], env=environment, check=True)
    is_sqlite = "://" not in db
    engine = sa.create_engine(f"sqlite:///{db}" if is_sqlite else db.replace(":", "+psycopg:", 1))
    with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        run = connection.exec_driver_sql
        quick = ("PRAGMA journal_mode = OFF", "PRAGMA cache_size = -1000000")
        for statement in quick if is_sqlite else ("SET session_replication_role = replica",):
            run(statement)
        run("BEGIN")
        names = {table: list(run(f"SELECT * FROM {table} LIMIT 0").keys()) for table in _TABLES}
        for table in reversed(_TABLES):
            run(f"CREATE TEMPORARY TABLE seed_{table} AS SELECT * FROM {table}")
            run(f"DELETE FROM {table}")
        for copy in range((STEADY_DAYS + WORSE_DAYS) * _COPIES_A_DAY):
            is_worse = copy >= STEADY_DAYS * _COPIES_A_DAY
            changed = _changed(copy, (copy - is_worse) * each, is_sqlite)
            for table in _TABLES:
                columns = ", ".join(changed.get(name, f'"{name}"') for name in names[table])
                key = "pk" if table == "runs" else "run_pk"
                chosen = f"{key} {'>' if is_worse else '<='} {each}"
                run(f"INSERT INTO {table} SELECT {columns} FROM seed_{table} WHERE {chosen}")
        run("COMMIT")
        if is_sqlite:
            run("PRAGMA journal_mode = WAL")
        else:
            for table, key in (("runs", "pk"), ("scores", "score_id")):
                sequence = f"pg_get_serial_sequence('{table}', '{key}')"
                run(f"SELECT setval({sequence}, max({key})) FROM {table}")
            run("VACUUM ANALYZE")
    engine.dispose()
    os.sync()


def _changed(copy: int, shift: int, is_sqlite: bool) -> dict[str, str]:
    def later(column: str) -> str:
        hours = copy * _STRETCH_HOURS
        if is_sqlite:
            return f"datetime(substr({column}, 1, 19), '+{hours} hours') || substr({column}, 20)"
        return f"{column} + interval '{hours} hours'"

    # One thread in ten goes on for a day and a half.
    going_on = f"CASE WHEN substr(thread_id, 1, 1) = '0' THEN {copy // 12} ELSE {copy} END"
    return {
        "pk": f"pk + {shift}",
        "run_pk": f"run_pk + {shift}",
        "run_block": f"(run_pk + {shift}) / 1024",
        "score_id": f"score_id + {2 * shift + 2 * copy}",
        "thread_id": f"CAST({going_on} AS TEXT) || '-' || thread_id",
        **{name: f"'{copy:04}' || {name}" for name in ("run_id", "item")},
        **{name: later(name) for name in ("listed_at", "started_at")},
    }


def _trace(draw: random.Random, number: int, each: int, *, is_worse: bool):
    from pentad.model.run import Run, Span

    thread = number // 3
    its = random.Random(thread)
    tier, burden = its.choice(["free", "free", "team", "business"]), its.lognormvariate(0, 0.5)
    prompt = "v8" if is_worse and its.random() < 0.4 else "v7"
    failed = draw.random() < (0.12 if prompt == "v8" else 0.02) * burden
    began = START + timedelta(hours=_STRETCH_HOURS * (number % each + draw.random()) / each)

    def span(kind: str, **more):
        id_, took = draw.randbytes(8).hex(), draw.lognormvariate(5, 0.7)
        return Span(kind=kind, span_id=id_, started_at=began, latency_ms=took, **more)

    def model_call():
        read, written = int(burden * draw.lognormvariate(6.5, 0.5)), draw.randrange(20, 400)
        used = {"input_tokens": read, "output_tokens": written, "tokens": read + written}
        return span("llm", model_name="small", cost_usd=read * 4e-7 + written * 16e-7, **used)

    tools = draw.sample(["search", "lookup_order", "calculator"], 2)
    calls = [
        span("tool", tool_name=t, call_id=t, tool_result="Found it.", result_seq=9) for t in tools
    ]
    return Run(
        run_id=draw.randbytes(14).hex(),
        status="crashed" if failed else "completed",
        input=f"Where is order {draw.randrange(10**6)}? It was due on Monday, and has not come.",
        output=None if failed else "It left the depot this morning, and should reach you by six.",
        spans=[span("agent", agent_name="support"), model_call(), *calls, model_call()],
        started_at=began,
        latency_ms=burden * draw.lognormvariate(7, 0.6),
        name="support",
        environment="production",
        thread_id=f"{thread % 10}-{thread}",
        user_id=f"user-{its.randrange(5000)}",
        tags=[its.choice(["web", "mobile"])],
        metadata={
            "tier": tier,
            "customer": f"c{thread % 2000}",
            "prompt_version": prompt,
            "request": draw.randbytes(6).hex(),
        },
    )


def _store_stretches(db: str, each: int) -> None:
    """By 0.1.0's own modules."""
    from pentad.evaluation.record import prepare, record
    from pentad.evaluation.workspace import open_workspace
    from pentad.store.scores import save_scores

    from pentad.model.score import Score

    workspace, draw = open_workspace(db=db), random.Random(0)
    traces = [_trace(draw, number, each, is_worse=number >= each) for number in range(2 * each)]
    values = {trace.run_id: draw.betavariate(8, 2) for trace in traces[::10]}
    made = {"metric": "Helpful", "status": "scored", "metric_version": "1", "judge": "large"}
    for start in range(0, len(traces), 500):
        with workspace.store.write() as tx:
            some = traces[start : start + 500]
            record(tx, workspace, [prepare(trace, workspace.settings) for trace in some])
    with workspace.store.write() as tx:
        scores = [Score(run_id=id_, value=v, passed=v >= 0.5, **made) for id_, v in values.items()]
        save_scores(tx, workspace.project_id, scores)


if __name__ == "__main__":
    _store_stretches(sys.argv[1], int(sys.argv[2]))
