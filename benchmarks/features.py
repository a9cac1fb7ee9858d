"""Each feature, through each interface that has it, on a small store and on a large one.

The small store has about 2,500 runs: the demo's production traffic, with its claims and ratings,
and two batches of 400 generated runs of ten events. The large one has each of them 40 times, copied
in SQL. Both are SQLite. A file has 100 rows for the small store, and 4,000 for the large.
No model is asked. Commands and the library include the start of their process. A request goes to a
real server over loopback, and one that changes nothing is the better of two.
The first figure of a row is for the large store.
"""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.copies import copy_first
from benchmarks.harness import Measurement, main
from benchmarks.main_job import generated_run, write_runs
from benchmarks.served import Server
from pentad.server.access import SESSION_COOKIE
from pentad.store.accounts.audit import add_entry
from pentad.store.accounts.people import list_people
from pentad.store.accounts.sessions import begin_session
from pentad.store.engine.store import Store
from pentad.store.projects.keys import LIFETIME
from tests.support import logs
from tests.support.receivers import webhook

DB, COPIES, ROWS = ".pentad/pentad.db", 40, 100
SET_UP = """
demo --production
eval before.jsonl
eval after.jsonl
collections create checks --metric 'Exact Match'
users create owner@example.com
"""
# In this order, since later lines use what earlier ones store, and an alert keeps the server busy.
# A request's third word names its body.
FEATURES = """
pentad eval runs.jsonl --collection checks
pentad eval runs.jsonl --batch runs --collection checks
pentad export runs -o table.csv
pentad eval table.csv
pentad eval langfuse.jsonl
pentad rescore runs --collection basic
pentad score traces --collection basic --since 1d
pentad compare before after --html compare.html
pentad compare before after runs
pentad compare --production --since 7d --against previous
pentad gate after --min pass_at_1=0.5 --baseline before --allow-chance
pentad board after --html board.html
pentad export after -o after.jsonl
pentad batches
pentad show after/q7/1
pentad sql 'SELECT tool_name, count(*) FROM events GROUP BY 1'
pentad failures after
pentad failures --production
pentad causes after
pentad claims --production --since 3d
pentad label --sample 100 --batch after
pentad label --file labels.jsonl
pentad label --file causes.jsonl
pentad calibrate --batch runs
pentad calibrate --production
pentad datasets import tasks.jsonl --name tasks
pentad datasets add kept runs
pentad datasets export tasks -o exported.jsonl
pentad views save europe --since 7d --where metadata.region=eu
pentad rules create watch traces --collection checks --where tags=billing
pentad users list
python pentad.evaluate('runs.jsonl', 'checks')
python pentad.run('tasks', lambda question: 'Douro', concurrency=50)
POST /api/batches upload
POST /v2/datasets goldens
POST /v2/prompts prompt
POST /v2/annotations thumb
GET /api/batches
GET /api/compare?a=before&b=after
GET /api/ranking?batch=before&batch=after
GET /api/gate?batch=after&min=pass_at_1=0.5
GET /api/runs?view=europe
GET /api/runs?batch=after&search=ferry
GET /api/runs/after/q7/1
GET /api/scores?batch=runs
GET /v2/traces/demo-7-0
GET /v2/spans?sortBy=cost
GET /v2/spans/answer
GET /v2/threads/demo-7
GET /v2/annotations
GET /v2/datasets
GET /v2/datasets/tasks
GET /v2/prompts
GET /v2/evaluation-rules
GET /metrics
GET /
GET /compare?a=before&b=after
GET /runs?view=europe
GET /runs/demo-7-0
GET /threads?q=invoice
GET /threads/demo-7
GET /failures?batch=after
GET /failures?production=1
GET /claims?production=1
GET /review?batch=after
GET /review?production=1
GET /review/label?batch=after&subject=grader
GET /review/label?production=1&subject=verifier
GET /review/causes?production=1
GET /datasets
GET /datasets/tasks
GET /prompts
GET /prompts/helper
GET /collections
GET /collections/checks/try
GET /collections/apply?collection=checks
GET /rules
GET /rules/new
GET /audit
GET /members
GET /jobs
pentad backup backup.db
pentad restore backup.db --db restored.db
pentad delete --thread demo-7 --yes
pentad delete --batch before --yes
pentad alerts create claims --figure claim_verified_rate --notify ops
GET /api/alerts/claims
GET /alerts
GET /alerts/new
GET /alerts/one?name=claims
"""


def write_lines(name: str, rows: list[dict]) -> None:
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))


def set_up(copies: int, channel: str) -> dict[str, dict]:
    """Fills this folder, and returns the requests' bodies."""
    Path("pentad.toml").write_text(f'verifier = "none"\nchannels.ops.url = "{channel}"')
    write_runs(Path("before.jsonl"), 400)
    write_lines("after.jsonl", [generated_run(n) | {"latency_ms": 900 + n} for n in range(400)])
    for line in SET_UP.strip().splitlines():
        execute(f"pentad {line}")
    with closing(sqlite3.connect(DB)) as connection:
        (stored,) = connection.execute("SELECT max(pk) FROM runs").fetchone()
    copy_first(DB, stored, copies - 1)
    rows = range(ROWS * copies)
    write_runs(Path("runs.jsonl"), len(rows))
    write_lines("langfuse.jsonl", [logs.LANGFUSE | {"id": f"t{n}"} for n in rows])
    write_lines("tasks.jsonl", [{"input": f"River {n}?", "expected": "Douro"} for n in rows])
    named = [{"run": f"runs/q{n // 4}/{n % 4 + 1}"} for n in rows]
    write_lines("labels.jsonl", [run | {"label": n % 3 > 0} for n, run in enumerate(named)])
    write_lines("causes.jsonl", [run | {"cause": "2.3"} for run in named[::3]])
    with closing(Store(DB)) as store, store.write() as tx:
        for _ in rows:
            add_entry(tx, "POST /prompts", project_id=1)
    goldens = [{"input": f"Question {n}?"} for n in rows]
    return {
        "upload": {"files": {"file": ("uploaded.jsonl", Path("runs.jsonl").read_bytes())}},
        "goldens": {"json": {"alias": "sent", "goldens": goldens, "finalized": True}},
        "prompt": {"json": {"alias": "helper", "text": "Answer {question}."}},
        "thumb": {"json": {"traceUuid": "demo-7-0", "fieldType": "THUMBS_RATING", "value": 1}},
    }


def execute(line: str) -> float:
    how, _, rest = line.partition(" ")
    words = ["-c", f"import pentad; {rest}"] if how == "python" else ["-m", *shlex.split(line)]
    began = time.perf_counter()
    done = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=False)
    assert done.returncode == 0, f"{line}: {done.stderr}"
    return time.perf_counter() - began


@contextmanager
def signed_in() -> Iterator[Server]:
    """With a key for the API, and the owner's cookie for pages."""
    with closing(Store(DB)) as store, store.write() as tx:
        token = begin_session(tx, list_people(tx)[0], LIFETIME, 1)
    server = Server(Path("server.log"))
    server.http.cookies[SESSION_COOKIE] = token
    try:
        yield server
    finally:
        server.kill()


def request(server: Server, line: str, bodies: dict[str, dict]) -> float:
    method, path, *body = line.split()
    is_page = not path.startswith(("/api/", "/v2/", "/metrics"))
    sent = bodies[body[0]] if body else {}
    headers = {} if is_page else {"Authorization": f"Bearer {server.key}"}
    began = time.perf_counter()
    reply = server.http.request(method, path, headers=headers, follow_redirects=True, **sent)
    assert reply.is_success and reply.url.path != "/sign-in", f"{line}: {reply.text[-2000:]}"
    return time.perf_counter() - began


def timings(copies: int) -> Iterator[tuple[str, float]]:
    with TemporaryDirectory() as folder, chdir(folder), webhook() as channel:
        bodies = set_up(copies, channel.url)
        with signed_in() as server:
            for line in FEATURES.strip().splitlines():
                if line.startswith(("GET", "POST")):
                    tries = 2 if line.startswith("GET") else 1
                    yield line, min(request(server, line, bodies) for _ in range(tries))
                else:
                    yield line, execute(line)


def measure(scale: float) -> Iterator[Measurement]:
    with TemporaryDirectory() as bytecode:  # as after an installation
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=bytecode)
        small = dict(timings(1))
        for line, seconds in timings(max(2, round(COPIES * scale))):
            yield Measurement(f"`{line}`", seconds, f"s; small: {small[line]:.2g} s")


if __name__ == "__main__":
    main(measure)
