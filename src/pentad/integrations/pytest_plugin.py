"""The pytest plugin: it names the test run's batch, and sums it up.

pytest loads this for everyone who has pentad installed, so it imports nothing else of pentad
unless a test has.
"""

import os
import shlex
import time
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

# Reports carry these from xdist's workers to its controller, and on into JUnit XML.
PASSED, FAILED = "pentad_passed", "pentad_failed"


class Session:
    """What `assert_passes` needs to know of the pytest run that calls it."""

    def __init__(self, config: pytest.Config) -> None:
        fresh = f"pytest-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        from_controller = getattr(config, "workerinput", {}).get("pentad_batch")
        self.batch: str = from_controller or config.getoption("pentad_batch") or fresh
        self.folder = config.invocation_params.dir
        self.test: pytest.Item | None = None
        self.calls = 0  # in the current test
        self.stores: set[str] = set()  # where its cases went
        self._outcomes = Counter[str]()
        self._ended = 0  # tests

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["pentad_batch"] = self.batch

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self.stores.update(getattr(node, "workeroutput", {}).get("pentad_stores", ()))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_setup(self, item: pytest.Item) -> Generator[None, None, None]:
        self.test, self.calls = item, 0
        yield

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "teardown":
            self._outcomes.update(name for name, _ in report.user_properties)
            self._ended += 1

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        """After Ctrl-C, -x or a crash, the batch stays unfinished."""
        ran_all = self._ended >= session.testscollected and exitstatus in (0, 1)
        if (to_controller := getattr(session.config, "workeroutput", None)) is not None:
            to_controller["pentad_stores"] = sorted(self.stores)
        elif self.stores and ran_all:
            for location in self.stores:
                _finish_batch(location, self.batch)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        passed, failed = self._outcomes[PASSED], self._outcomes[FAILED]
        if passed + failed:
            terminalreporter.section("pentad")
            terminalreporter.line(f"Cases: {passed:,} passed, {failed:,} failed.")
            terminalreporter.line(f"For their board, run: pentad board {shlex.quote(self.batch)}")


def _finish_batch(location: str, batch: str) -> None:
    from pentad.model.selection import DEFAULT_PROJECT
    from pentad.store.engine.store import Store
    from pentad.store.runs.unfinished import TESTING, note_ended

    if "://" in location or Path(location).exists():  # a fixture may have had a store of its own
        with closing(Store(location)) as store, store.write() as tx:
            note_ended(tx, DEFAULT_PROJECT, batch, [TESTING])


sessions: list[Session] = []  # the last is the current one; pytest may be run inside a test


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("pentad").addoption(
        "--pentad-batch",
        metavar="NAME",
        help="The batch that pentad.assert_passes stores its cases in; by default a new one.",
    )


def pytest_configure(config: pytest.Config) -> None:
    session = Session(config)
    sessions.append(session)
    config.pluginmanager.register(session, "pentad-session")
    config.add_cleanup(lambda: sessions.remove(session))
