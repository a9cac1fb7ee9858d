"""Servers for tests: `api` answers in this process, and `serve` starts real ones."""

import dataclasses
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from unittest.mock import DEFAULT, patch

import httpx2
import pytest

from pentad.store.engine.paging import EVERYTHING
from tests.support.replies import check_reply

KEY_HEADER = "CONFIDENT_API_KEY"


def until(read, ready=bool, seconds=60):
    """Poll until `ready(read())`, and return what was read."""
    deadline = time.monotonic() + seconds
    while not ready(value := read()):
        assert time.monotonic() < deadline, f"still waiting, with: {str(value)[:500]}"
        time.sleep(0.03)
    return value


class Api:
    """A caller with one key."""

    checks_replies = True  # against the OpenAPI document

    def __init__(self, http, key, workspace=None):
        self.http, self.key, self.workspace = http, key, workspace

    def request(self, method, path, body=None, *, headers=None, **options):
        """The reply, whatever it is."""
        headers = ({KEY_HEADER: self.key} if self.key else {}) | (headers or {})
        reply = self.http.request(method, path, json=body, headers=headers, **options)
        if self.checks_replies:
            check_reply(reply)
        return reply

    def call(self, method, path, body=None, **query):
        """The `data` of a reply that must be a success."""
        reply = self.request(method, path, body, params=query or None)
        assert reply.status_code == 200, f"{method} {path}: {reply.status_code} {reply.text}"
        assert reply.json()["success"] is True
        return reply.json()["data"]

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def put(self, path, body=None):
        return self.call("PUT", path, body)

    def delete(self, path):
        return self.call("DELETE", path)

    def refused(self, status, method, path, body=None, **options):
        """The `error` of a reply that must be a failure with this status."""
        reply = self.request(method, path, body, **options)
        assert reply.status_code == status, f"{method} {path}: {reply.status_code} {reply.text}"
        envelope = reply.json()
        assert envelope["success"] is False and isinstance(envelope["error"], str)
        return envelope["error"]

    def other(self, project="default", *, read_only=False):
        """A caller of the same server with a new key, of this project or another."""
        from pentad.store.projects.keys import create_key
        from pentad.store.projects.names import ensure_project

        with self.workspace.store.write() as tx:
            key, secret = create_key(tx, ensure_project(tx, project), read_only=read_only)
        return Api(
            self.http, secret, dataclasses.replace(self.workspace, project_id=key.project_id)
        )

    def drain(self):
        """Wait until this project has no job queued or running, and return the failed ones."""
        from pentad.ingest.waiting import caught_up
        from pentad.store.queue.jobs import list_jobs

        def left():
            caught_up(self.workspace)
            with self.workspace.store.read() as tx:
                return list_jobs(tx, self.workspace.project_id, EVERYTHING).items

        return until(left, lambda jobs: all(job.status == "failed" for job in jobs))


def with_settings(workspace, **tables):
    """`with_settings(workspace, server={"body_bytes": 10})`."""
    settings = workspace.settings
    changed = {t: dataclasses.replace(getattr(settings, t), **v) for t, v in tables.items()}
    return dataclasses.replace(workspace, settings=dataclasses.replace(settings, **changed))


@contextmanager
def in_process(workspace, **tables):
    """The whole application with its job engine, less the socket. `tables` change settings."""
    from starlette.testclient import TestClient

    from pentad.server.app import create_app

    workspace = with_settings(workspace, **tables)
    with TestClient(create_app(workspace), follow_redirects=False) as http:
        yield Api(http, None, workspace).other()


@contextmanager
def without_background_work(workspace):
    """As `in_process`, but only requests use the store, so that a test can replace it."""
    from pentad.server import app

    with ExitStack() as held:
        for worker in (app.Settlers, app.Upkeep, app.Watcher):
            held.enter_context(patch.multiple(worker, start=DEFAULT, stop=DEFAULT))
        yield held.enter_context(in_process(workspace, jobs={"in_server": False}))


class Server(Api):
    """A `pentad serve` process on loopback. It inherits the test's environment and folder."""

    def __init__(
        self,
        log_path,
        *arguments,
        key="pentad_" + "t" * 43,
        port=0,
        environment=None,
        default_grpc=False,
    ):
        self.log_path = log_path
        env = os.environ | ({"PENTAD_API_KEY": key} if key else {}) | (environment or {})
        command = [sys.executable, "-m", "pentad", "serve", "--port", str(port), *arguments]
        if not any("grpc" in str(each) for each in arguments) and not default_grpc:
            command.append("--no-grpc")
        with log_path.open("w") as log:
            self.process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        try:
            self.url = until(self._address)[1]
        except BaseException:
            self.process.kill()
            raise
        self.port = int(self.url.rpartition(":")[2])
        super().__init__(httpx2.Client(base_url=self.url, timeout=60, trust_env=False), key)

    def _address(self):
        assert self.process.poll() is None, self.log
        return re.search(r" at (http://\S+)\n", self.log)

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def grpc_address(self):
        return re.search(r"OTLP over gRPC: (\S+)", self.log)[1]

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.http.close()

    def stop(self):
        """Ask it to stop, and return its exit status."""
        self.process.terminate()
        return self.process.wait(30)


@pytest.fixture
def api(workspace):
    """On SQLite. Ask for `fake_judge` before this fixture."""
    with in_process(workspace) as client:
        yield client


@pytest.fixture
def any_api(any_workspace):
    """On both databases."""
    with in_process(any_workspace) as client:
        yield client


@pytest.fixture
def serve(tmp_path_factory):
    """`serve("--db", db, key=..., port=..., environment=...)` starts a Server."""
    with ExitStack() as started:

        def start(*arguments, **options):
            server = Server(tmp_path_factory.mktemp("server") / "log", *arguments, **options)
            started.callback(server.kill)
            return server

        yield start
