"""Importing runs and drawing their board, through the command line, start-up included.

The runs are generated JSON Lines of ten events each, with tokens, tool calls, a critic and
citations, four attempts to a task. The store is SQLite with full sync, and the verifier is off.
Memory is the peak resident size of the larger process.
`--help` and the board are the best of three.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Measurement, main, released_source

PENTAD = Path(sys.executable).with_name("pentad")
SETTINGS = "limits = {file_bytes = 100_000_000_000, runs = 100_000_000}"  # for `--scale 10`
RELEASED_SETTINGS = "limits = {file_bytes = 100_000_000_000}"
WORDS = ["river", "town", "museum", "ferry", "island", "tower", "market", "bridge", "harbour"]


def generated_run(number: int) -> dict[str, object]:
    draw = random.Random(number)

    def sentence(words: int) -> str:
        return " ".join(draw.choices(WORDS, k=words)).capitalize()

    def said(agent: str, text: str) -> dict[str, object]:
        usage = {"input_tokens": draw.randrange(200, 900), "output_tokens": draw.randrange(20, 90)}
        return {"message_type": "agent_message", "agent_name": agent, "content": text, **usage}

    events = [said("planner", sentence(20))]
    for call, tool in enumerate(["search", "search", "calculator"]):
        which = {"call_id": f"c{call}", "tool_name": tool, "agent_name": "solver"}
        events.append({"message_type": "tool_call", "tool_args": {"q": sentence(4)}, **which})
        events.append({"message_type": "tool_result", "tool_result": sentence(40), **which})
    output = f"{sentence(12)} [d1].\nFINAL ANSWER: {draw.choice(['Douro', 'Douro', 'Tagus'])}"
    events += [said("solver", sentence(25)), said("solver", output), said("critic", "APPROVE")]
    return {
        **{"task_id": f"q{number // 4}", "attempt": number % 4 + 1, "hops": number // 4 % 3 + 1},
        **{"input": f"{sentence(14)}?", "output": output, "expected": "Douro"},
        **{"model_name": "gpt-4o-mini", "latency_ms": draw.lognormvariate(8, 0.5)},
        **{"gold_source_ids": ["d1", "d2"], "events": events},
    }


def write_runs(path: Path, count: int) -> None:
    with path.open("w") as file:
        file.writelines(json.dumps(generated_run(number)) + "\n" for number in range(count))


def timed(*arguments: object, source: Path | None = None) -> tuple[float, float]:
    """Seconds and peak MiB of one command."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pentad.toml").write_text(RELEASED_SETTINGS if source else SETTINGS)
        command, started = [PENTAD, *map(str, arguments)], time.perf_counter()
        env = os.environ | ({"PYTHONPATH": str(source)} if source else {})
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=folder, env=env)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"pentad {arguments[0]} failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def best(*arguments: object) -> float:
    return min(timed(*arguments)[0] for _ in range(3))


def measure(scale: float) -> Iterator[Measurement]:
    yield Measurement("`pentad --help`", best("--help"), "s", at_most=0.3)
    few, many = int(10_000 * scale), int(100_000 * scale)
    with tempfile.TemporaryDirectory() as name:
        runs, seconds = Path(name) / "runs.jsonl", {}
        for count in (few, many):
            write_runs(runs, count)
            db = Path(name) / f"{count}.db"
            seconds[count], peak = timed("eval", runs, "--db", db, "--verifier", "none")
        rate = many / seconds[many]
        yield Measurement(f"Import of {many:,} runs", rate, "runs/s", at_least=500)
        released = ("eval", runs, "--db", Path(name) / "released.db", "--verifier", "none")
        against = timed(*released, source=released_source())[0] / seconds[many]
        yield Measurement("Its speed against 0.1.0's", against, "times", at_least=2.5)
        yield Measurement(f"Its time over that of {few:,}", seconds[many] / seconds[few], "times")
        yield Measurement("Its peak memory", peak, "MiB", at_most=500)
        yield Measurement("Its board", best("board", "--db", db), "s", at_most=2)


if __name__ == "__main__":
    main(measure)
