"""A large store of traces as 0.1.0 left it, on either database.

0.1.0 itself stores two stretches of three hours, a steady one and one with a worse prompt, when it
runs this file. They are then copied in SQL along the days.
"""

import os
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

START = datetime(2026, 1, 1, tzinfo=UTC)
STEADY_DAYS, WORSE_DAYS = 30, 3
SPANS_PER_TRACE = 5
_STRETCH_HOURS = 3
_COPIES_A_DAY = 24 // _STRETCH_HOURS


def write_released_store(db: str, spans_in_30_days: int) -> None:
    from benchmarks.copies import copy_runs
    from benchmarks.harness import released_source

    each = spans_in_30_days // (SPANS_PER_TRACE * STEADY_DAYS * _COPIES_A_DAY)
    environment = os.environ | {"PYTHONPATH": str(released_source())}
    subprocess.run([sys.executable, "-P", __file__, db, str(each)], env=environment, check=True)
    steady, worse, is_sqlite = range(1, each + 1), range(each + 1, 2 * each + 1), "://" not in db
    copy_runs(
        db,
        (
            (originals, _changed(copy, is_sqlite))
            for originals, days in ((steady, STEADY_DAYS), (worse, WORSE_DAYS))
            for copy in range(1, days * _COPIES_A_DAY)
        ),
        with_scores=True,
    )


def _changed(copy: int, is_sqlite: bool) -> dict[str, str]:
    def later(column: str) -> str:
        hours = copy * _STRETCH_HOURS
        if is_sqlite:
            return f"datetime(substr({column}, 1, 19), '+{hours} hours') || substr({column}, 20)"
        return f"{column} + interval '{hours} hours'"

    # One thread in ten goes on for a day and a half.
    going_on = f"CASE WHEN substr(thread_id, 1, 1) = '0' THEN {copy // 12} ELSE {copy} END"
    thread = f"CAST({going_on} AS TEXT) || '-' || thread_id"
    return {"thread_id": thread, **{name: later(name) for name in ("listed_at", "started_at")}}


def _trace(draw: random.Random, number: int, each: int, *, is_worse: bool):
    from pentad.model.run import Run, Span

    thread = number // 3
    its = random.Random(thread)
    tier, burden = its.choice(["free", "free", "team", "business"]), its.lognormvariate(0, 0.5)
    prompt = "v8" if is_worse and its.random() < 0.4 else "v7"
    failed = draw.random() < (0.12 if prompt == "v8" else 0.02) * burden
    began = START + timedelta(hours=_STRETCH_HOURS * (number % each + draw.random()) / each)
    began += timedelta(days=STEADY_DAYS * is_worse)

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
