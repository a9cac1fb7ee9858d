import os
import signal
import subprocess
import sys
import uuid

import pytest

from pentad.integrations.tracing import outbox
from pentad.judges.throttle import throttle_of
from tests.support.browser import chromium, open_tab, site, visitor  # noqa: F401
from tests.support.needs import SHARED, absent
from tests.support.ports import own_port  # noqa: F401
from tests.support.postgres import own_postgres, pooled_url  # noqa: F401
from tests.support.server import any_api, api, serve  # noqa: F401

POSTGRES_URL = os.environ.get("PENTAD_TEST_POSTGRES")

# A shell's background job ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_make_parametrize_id(val):
    """An archive's bytes hold the time, and every worker must collect the same names."""
    return "bytes" if isinstance(val, bytes) else None


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test has its own folder, and none of the developer's settings or paid keys."""
    for name in list(os.environ):
        if name.startswith(("PENTAD_", "OPENAI_", "ANTHROPIC_", "CONFIDENT_", "OTEL_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PENTAD_VERIFIER", "none")
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.chdir(tmp_path)
    yield
    outbox.close()  # or the next test's traces would go to this one's folder
    throttle_of.cache_clear()  # or a later judge that draws the same port would inherit an outage


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        absent("the shared material is not beside the checkout, in ../shared")
    return SHARED


@pytest.fixture
def postgres_url():
    """A new, empty database on the server that PENTAD_TEST_POSTGRES names."""
    if not POSTGRES_URL:
        absent("PENTAD_TEST_POSTGRES does not name a PostgreSQL server")
    import psycopg

    name = f"pentad_test_{uuid.uuid4().hex}"
    with psycopg.connect(POSTGRES_URL, autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name}")
    yield f"{POSTGRES_URL.rpartition('/')[0]}/{name}"
    with psycopg.connect(POSTGRES_URL, autocommit=True) as admin:
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def db(request, tmp_path):
    """A value for --db. A test that uses it runs on both databases."""
    if request.param == "sqlite":
        return str(tmp_path / "pentad.db")
    return request.getfixturevalue("postgres_url")


@pytest.fixture
def fake_judge(monkeypatch):
    """A loopback LLM, set as the default judge. See tests/support/fake_judge.py."""
    from tests.support.fake_judge import FakeJudge

    with FakeJudge() as judge:
        for name, value in judge.environment.items():
            monkeypatch.setenv(name, value)
        yield judge


def _workspace(db, request):
    from pentad.workspace import open_workspace

    if "fake_judge" in request.fixturenames:
        request.getfixturevalue("fake_judge")  # first, since the settings are read next
    opened = open_workspace(db=db)
    yield opened
    opened.store.close()


@pytest.fixture
def workspace(request):
    """On the default SQLite file, which the `cli` fixture also uses."""
    yield from _workspace(None, request)


@pytest.fixture
def any_workspace(db, request):
    """On both databases."""
    yield from _workspace(db, request)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command in this process. Returns returncode, stdout and stderr."""
    from pentad.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pentad", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main()
        printed = capsys.readouterr()
        return subprocess.CompletedProcess(arguments, stopped.value.code, printed.out, printed.err)

    return run
