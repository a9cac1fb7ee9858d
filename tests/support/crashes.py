"""Real servers and workers under OTLP load, to be killed and counted.

A sender repeats a request until it is acknowledged, as an exporter does, and never afterwards.
"""

import itertools
import os
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2

from pentad.model.selection import Selection
from pentad.model.settings import Settings
from pentad.store.engine.store import Store
from pentad.store.queue.jobs import count_jobs
from pentad.store.runs.arrivals import backlog
from pentad.store.runs.records import run_pages
from pentad.workspace import Workspace
from tests.support.production import collection, rule, scores
from tests.support.server import KEY_HEADER, Server, until

KEY = "pentad_" + "c" * 43


class Worker:
    def __init__(self, log_path, db, environment):
        self.log_path = log_path
        command = [sys.executable, "-m", "pentad", "worker", "--db", db]
        with log_path.open("w") as log:
            self.process = subprocess.Popen(command, env=os.environ | environment, stderr=log)

    @property
    def log(self):
        return self.log_path.read_text()

    def ready(self):
        until(lambda: self.process.poll() is not None or "takes jobs" in self.log)
        assert self.process.poll() is None, self.log
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


def descendants(pid):
    """The ids of the processes that this one has started, and theirs."""
    found = []
    for listed in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):  # it has just ended
            found += map(int, listed.read_text().split())
    return [each for child in found for each in (child, *descendants(child))]


class Tally(NamedTuple):
    acknowledged_spans: int
    lost_spans: int
    doubled_spans: int
    missing_scores: int
    doubled_scores: int
    error_scores: int
    failed_jobs: int
    answers_500: int


class Site(ExitStack):
    """One store with a rule that has the judge score every trace. Processes read the pentad.toml
    of the current folder, which this writes.
    """

    def __init__(self, db, judge, settings):
        super().__init__()
        Path("pentad.toml").write_text(settings)
        self.db, self.environment = db, judge.environment | {"PENTAD_VERIFIER": "none"}
        self.workspace = Workspace(self.enter_context(closing(Store(db))), Settings())
        rule(self.workspace, collection(self.workspace).name)
        self.urls, self.acknowledged, self.statuses = [], set(), []
        self._numbers, self._stopping, self._senders = itertools.count(1), threading.Event(), []

    def server(self):
        log = Path(f"server-{next(self._numbers)}.log")
        server = Server(log, "--db", self.db, key=KEY, environment=self.environment)
        self.callback(server.kill)
        self.urls.append(server.url)
        return server

    def kill(self, server):
        server.kill()
        self.urls.remove(server.url)

    def worker(self):
        worker = Worker(Path(f"worker-{next(self._numbers)}.log"), self.db, self.environment)
        self.callback(worker.kill)
        return worker

    def jobs(self):
        with self.workspace.store.read() as tx:
            return count_jobs(tx, self.workspace.project_id)

    def backlog(self):
        with self.workspace.store.read() as tx:
            return backlog(tx)

    def drain(self, seconds=120):
        until(self.backlog, lambda left: not left, seconds)
        until(self.jobs, lambda left: not left["queued"] + left["running"], seconds)

    def start_load(self, senders, pause):
        self._given_up = threading.Event()
        self.callback(self._given_up.set)
        for _ in range(senders):
            self._senders.append(threading.Thread(target=self._send, args=[pause], daemon=True))
            self._senders[-1].start()

    def await_more_spans(self, count):
        enough = len(self.acknowledged) + count
        until(lambda: len(self.acknowledged) >= enough)

    def _send(self, pause):
        with httpx2.Client(headers={KEY_HEADER: KEY}, timeout=30, trust_env=False) as http:
            while not self._stopping.wait(pause) and not self._given_up.is_set():
                root, *children = _spans(next(self._numbers))
                for spans in (children, [root]):
                    while not self._post(http, spans):
                        if self._given_up.wait(0.05):
                            return
                    self.acknowledged.update(span["spanId"] for span in spans)

    def _post(self, http, spans):
        body, urls = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}, list(self.urls)
        if not urls:
            return False
        try:
            url = urls[len(self.statuses) % len(urls)]
            status = http.post(f"{url}/v1/traces", json=body).status_code
        except httpx2.TransportError:
            return False
        self.statuses.append(status)
        return status == 200

    def _stored(self):
        runs = [run for page in run_pages(self.workspace.store, Selection()) for run in page]
        return runs, Counter(span.span_id for run in runs for span in run.spans if span.span_id)

    def tally(self, seconds=120):
        """Once the senders have finished their traces, and the queue is empty."""
        self._stopping.set()
        until(lambda: not any(sender.is_alive() for sender in self._senders))
        deadline = time.monotonic() + 30  # for what is acknowledged to be put together
        while self.acknowledged - self._stored()[1].keys() and time.monotonic() < deadline:
            time.sleep(1)
        self.drain(seconds)
        runs, spans = self._stored()
        made = scores(self.workspace)
        scored = {score.run_id for score in made if score.status == "scored"}
        return Tally(
            acknowledged_spans=len(self.acknowledged),
            lost_spans=len(self.acknowledged - spans.keys()),
            doubled_spans=spans.total() - len(spans),
            missing_scores=len({run.run_id for run in runs} - scored),
            doubled_scores=len(made) - len({score.run_id for score in made}),
            error_scores=sum(score.status == "error" for score in made),
            failed_jobs=self.jobs()["failed"],
            answers_500=self.statuses.count(500),
        )


def _spans(number):
    """A root and three children."""
    started = time.time_ns()
    said = {"input.value": f"Question {number}", "output.value": f"Answer {number}"}
    return [
        {
            "traceId": f"{number:032x}",
            "spanId": f"{number * 4 + n:016x}",
            "parentSpanId": f"{number * 4:016x}" if n else "",
            "name": f"step {n}",
            "startTimeUnixNano": str(started + n),
            "endTimeUnixNano": str(started + 1000),
            "attributes": [{"key": key, "value": {"stringValue": said[key]}} for key in said],
        }
        for n in range(4)
    ]
