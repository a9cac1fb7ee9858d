"""Reading a run file, without grading or storing it.

Runs of ten events are written as JSON Lines and read in a fresh process, at a tenth of the size
and at the full size. Speed is by CPU time, and is also given as a ratio to `json.loads` on the
same lines, which is the least that any reader does. Memory is the process's peak.
"""

import json
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Measurement, main
from pentad.formats.read import read_files
from pentad.model.settings import Settings


def _row(number: int) -> dict[str, object]:
    said = {"message_type": "agent_message", "input_tokens": 300, "output_tokens": 40}
    events: list[dict[str, object]] = []
    for step in range(3):
        call = {"call_id": f"c{step}", "tool_name": "search", "agent_name": "solver"}
        events += [
            {**said, "agent_name": "solver", "content": f"Looking up part {step} of {number}."},
            {**call, "message_type": "tool_call", "tool_args": {"query": f"part {step}"}},
            {**call, "message_type": "tool_result", "tool_result": "A passage. " * 15},
        ]
    events.append({**said, "agent_name": "critic", "content": "APPROVE"})
    task = {"task_id": f"t{number}", "input": f"What is {number} + 1?", "expected": number + 1}
    return {**task, "output": f"FINAL ANSWER: {number + 1}", "latency_ms": 900, "events": events}


def _read(path: Path) -> tuple[float, float, float]:
    start = time.process_time()
    for _ in read_files([path], Settings()):
        pass
    middle = time.process_time()
    with path.open() as lines:
        for line in lines:
            json.loads(line)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return middle - start, time.process_time() - middle, peak


def measure(scale: float) -> Iterator[Measurement]:
    size, seconds = int(100_000 * scale), []
    for runs in (size // 10, size):
        with TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            path = Path(folder, "runs.jsonl")
            with path.open("w") as file:
                file.writelines(json.dumps(_row(number)) + "\n" for number in range(runs))
            reading, parsing, peak = fresh.submit(_read, path).result()
        seconds.append(reading)
    yield Measurement(f"Reading {size:,} runs of ten events", size / reading, "runs/s", 4000)
    yield Measurement("Its time over that of json.loads alone", reading / parsing, "×")
    yield Measurement("Its time over that for a tenth of the runs", reading / seconds[0], "×")
    yield Measurement("Its peak memory", peak, "MiB", at_most=500)


if __name__ == "__main__":
    main(measure)
