"""Tasks, stored runs and real processes, for tests of live experiments and tracing."""

import json
import subprocess
import sys
import textwrap
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from pentad.experiments import isolation
from pentad.ingest.waiting import caught_up
from pentad.model.selection import Selection
from pentad.store.runs.records import load_runs
from pentad.workspace import open_workspace

EXAMPLES = Path(__file__).parents[2] / "examples"


def tasks(*inputs, expected="yes"):
    return [{"task_id": text, "input": text, "expected": expected} for text in inputs]


def task_file(*inputs, expected="yes"):
    Path("tasks.jsonl").write_text("\n".join(map(json.dumps, tasks(*inputs, expected=expected))))
    return "tasks.jsonl"


def module(name, source):
    Path(f"{name}.py").write_text(textwrap.dedent(source))
    return f"{name}.py"


def stored(db=None, **chosen):
    with closing(caught_up(open_workspace(db=db)).store) as store, store.read() as tx:
        return load_runs(tx, Selection(**chosen))


def by_task(db=None, **chosen):
    return {run.task_id: run for run in stored(db, **chosen)}


@contextmanager
def without_stalls():
    """Attempts are timed by a clock that leaves out a stall of the host. Their watch reads it
    every 0.05 s, so whatever a gap between two readings has above 0.1 s is one.
    """
    lock, real_call = threading.Lock(), isolation._Call
    shown = last = time.perf_counter()

    def clock():
        nonlocal shown, last
        with lock:
            now = time.perf_counter()
            shown, last = shown + min(now - last, 0.1), now
            return shown

    timed = {"time": SimpleNamespace(perf_counter=clock), "_Call": lambda: real_call(clock())}
    with patch.multiple(isolation, **timed):
        yield


def start(*arguments):
    command = [sys.executable, "-m", "pentad", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
