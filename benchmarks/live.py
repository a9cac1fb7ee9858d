"""Live experiments: what recording costs an agent, and what the runner adds to an experiment.

Per event: the CPU time of the agent's own thread, traced less untraced, over the events recorded.
One agent calls a traced tool, whose call and result count as one event; the other is an AutoGen
selector team with a scripted model. Attempts: an agent that waits 100 ms, 50 at once, on a fresh
SQLite file. The time runs from planning to the last commit, so start-up is left out of it; the
whole command, with start-up and the board, is timed beside it.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pentad
from benchmarks.harness import ROOT, Measurement, main
from pentad.evaluation import arguments
from pentad.experiments.experiment import Experiment
from pentad.experiments.runner import run_attempts
from pentad.integrations.agents import agent_from
from pentad.integrations.tracing import outbox
from pentad.workspace import open_workspace

WAIT_SECONDS = 0.1
AT_ONCE = 50


def waits(question: str) -> str:
    time.sleep(WAIT_SECONDS)
    return "yes"


async def awaits(question: str) -> str:
    await asyncio.sleep(WAIT_SECONDS)
    return "yes"


def _thread_ms(work: Callable[[], Any]) -> float:
    started = time.thread_time()
    work()
    return (time.thread_time() - started) * 1000


def _per_traced_call(runs: int) -> float:
    def tool(query: str) -> list[str]:
        return [query * 20] * 5

    def agent(call: Callable[[str], Any]) -> None:
        for _ in range(9):
            call("Where was Ana born?")

    traced_tool, traced_agent = pentad.trace(kind="tool")(tool), pentad.trace(agent)
    traced_agent(traced_tool)
    traced = _thread_ms(lambda: [traced_agent(traced_tool) for _ in range(runs)])
    return (traced - _thread_ms(lambda: [agent(tool) for _ in range(runs)])) / (10 * runs)


def _per_team_event(runs: int) -> float:
    sys.path.insert(0, str(ROOT / "examples"))
    from research import careful_team

    question = "Which river runs through the town where Anvel was born?"

    async def read(is_traced: bool) -> int:
        team = careful_team()
        stream = pentad.trace_team(team, question) if is_traced else team.run_stream(task=question)
        return len([message async for message in stream]) - 1

    def batch(is_traced: bool) -> float:
        return _thread_ms(lambda: [asyncio.run(read(is_traced)) for _ in range(runs)])

    asyncio.run(read(False))
    plain = batch(False)  # first, while no tracer provider is set
    events = asyncio.run(read(True))
    return (batch(True) - plain) / (events * runs)


def measure(scale: float) -> Iterator[Measurement]:
    count = max(round(1000 * scale / AT_ONCE), 1) * AT_ONCE
    ideal = count / AT_ONCE * WAIT_SECONDS
    tasks = [{"task_id": str(n), "input": f"Task {n}", "expected": "yes"} for n in range(count)]
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PENTAD_SERVER", None)
        os.environ.update(PENTAD_DB=f"{folder}/traces.db", PENTAD_VERIFIER="none")
        team = _per_team_event(max(round(100 * scale), 5))
        yield Measurement("Agent's time per AutoGen event", team, "ms", at_most=1)
        call = _per_traced_call(max(round(300 * scale), 5))
        yield Measurement("Agent's time per traced call", call, "ms", at_most=1)
        outbox.close()

        for kind, function in (("sync", waits), ("async", awaits)):
            workspace = open_workspace(db=f"{folder}/{kind}.db")
            experiment = Experiment(agent=agent_from(function), batch=kind, concurrency=AT_ONCE)
            started = time.perf_counter()
            tally = asyncio.run(
                run_attempts(workspace, experiment, arguments.tasks_of(workspace, tasks))
            )
            ratio = (time.perf_counter() - started) / ideal
            workspace.store.close()
            assert tally.statuses == {"completed": count}
            yield Measurement(f"{count:,} {kind} attempts, over the ideal", ratio, "×", at_most=1.5)

        file = Path(folder, "tasks.jsonl")
        file.write_text("\n".join(map(json.dumps, tasks)))
        command = [sys.executable, "-m", "pentad", "run", file, "--agent", "benchmarks.live:awaits"]
        started = time.perf_counter()
        subprocess.run(
            [*command, "--concurrency", str(AT_ONCE)], cwd=ROOT, check=True, capture_output=True
        )
        yield Measurement("The same as a whole command", time.perf_counter() - started, "s")


if __name__ == "__main__":
    main(measure)
