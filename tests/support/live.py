"""Tasks, stored runs and real processes, for tests of live experiments and tracing."""

import json
import subprocess
import sys
import textwrap
from contextlib import closing
from pathlib import Path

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


def start(*arguments):
    command = [sys.executable, "-m", "pentad", *arguments]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
