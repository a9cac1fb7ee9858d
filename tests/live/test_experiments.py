import asyncio
import itertools
import json
import signal
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest

import pentad
from pentad.experiments import isolation
from pentad.model.errors import ConflictError
from tests.support.live import by_task, module, start, stored, task_file, tasks, without_stalls
from tests.support.server import until


@pytest.fixture(autouse=True)
def own_path(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_each_attempt_is_a_real_call_and_only_missing_ones_are_made(db):
    replies, calls = ["yes", "yes", "yes", "no"], []

    def agent(question):
        calls.append(question)
        return replies[len(calls) - 1]

    pentad.run(tasks("q"), agent, attempts=2, concurrency=1, batch="b", db=db)
    report = pentad.run(tasks("q"), agent, attempts=4, concurrency=1, batch="b", db=db)
    assert len(calls) == 4
    by_k = {row["k"]: row for row in report.board["pass_k"]}
    assert (by_k[2]["pass_hat_k"], by_k[2]["pass_at_k"], by_k[4]["pass_hat_k"]) == (0.5, 1, 0)


def test_a_changed_task_is_run_again_or_regraded_and_never_skipped():
    calls = []

    def agent(question):
        calls.append(question)
        return question

    def run(question, expected, **options):
        task = {"task_id": "t", "input": question, "expected": expected}
        return pentad.run([task], agent, batch="b", **options).figures["pass_at_1"].value

    assert (run("a", "b"), run("a", "a"), calls) == (0, 1, ["a"])
    with pytest.raises(ConflictError, match="another input"):
        run("c", "c")
    assert (run("c", "c", replace=True), calls) == (1, ["a", "c"])
    with pytest.raises(ConflictError, match="another agent"):
        pentad.run(tasks("t"), lambda question: "", batch="b")


def test_an_edited_agent_is_not_given_its_old_answers():
    def run(reply, *options):
        agent = module("edited", f"def answer(question): return {reply!r}")
        with start("run", task_file("q"), "--agent", f"{agent}:answer", *options) as process:
            return process.communicate()[1], stored()[0].output

    run("yes")
    said, output = run("never")
    assert "other code" in said and output == "yes"
    assert run("never", "--replace")[1] == "never"


def test_an_agent_reports_its_work_and_never_its_grade(caplog):
    answers = {
        "fields": {
            "output": "no",
            "success": True,
            "expected": "no",
            "tokens": 7,
            "sources": ["s"],
        },
        "object": {"total": 3},
        "broken": {"output": "yes", "tokens": "many"},
    }
    pentad.run(tasks(*answers), lambda question: answers[question], temperature=0.5, seed=3)
    runs = by_task()
    told = runs["fields"]
    assert (told.success, told.expected, told.total_tokens) == (False, "yes", 7)
    assert (told.sources[0].text, told.temperature, told.seed) == ("s", 0.5, 3)
    assert "expected, success" in caplog.text
    assert runs["object"].output == '{"total":3}'
    assert runs["broken"].status == "crashed" and "'tokens'" in runs["broken"].stop_reason


def test_concurrency_is_reached_and_kept_on_one_loop():
    now, seen, loops = [], [], set()

    async def agent(question):
        loops.add(asyncio.get_running_loop())
        now.append(question)
        seen.append(len(now))
        while max(seen) < 3:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.05)
        now.pop()

    pentad.run(tasks("a", "b"), agent, attempts=6, concurrency=3, timeout=10)
    assert (max(seen), len(seen), len(loops)) == (3, 12, 1)


def test_an_async_agents_faults_cost_their_own_attempts():
    release = threading.Event()

    async def leave():
        sys.exit(1)

    async def agent(question):
        if question == "blocks":
            await asyncio.sleep(0.05)
            release.wait(60)
        elif question == "swallows":
            while not release.is_set():
                with suppress(asyncio.CancelledError):
                    await asyncio.sleep(0.05)
        elif question == "exits":
            await asyncio.create_task(leave())
        elif question == "raises":
            raise KeyError("gone")
        await asyncio.sleep(0.15)
        return "yes"

    names = ("blocks", "swallows", "exits", "raises", "fine")
    try:
        with without_stalls():
            pentad.run(tasks(*names), agent, concurrency=5, timeout=1)
    finally:
        release.set()
    runs = by_task()
    statuses = [runs[name].status for name in names]
    assert statuses == ["timeout", "timeout", "crashed", "crashed", "completed"]
    assert [runs[name].success for name in names] == [False] * 4 + [True]
    assert runs["raises"].stop_reason == "KeyError: 'gone'"


def test_a_sync_agent_that_is_out_of_time_makes_no_more_calls():
    calls = itertools.count()

    def agent(question):
        while True:
            next(calls)
            time.sleep(0.01)

    pentad.run(tasks("q"), agent, timeout=0.1)
    time.sleep(0.05)
    before = next(calls)
    time.sleep(0.1)
    assert next(calls) == before + 1


def test_a_sync_agent_whose_thread_starts_too_late_is_not_called(monkeypatch):
    threads, calls = [], []
    monkeypatch.setattr(
        isolation, "_thread", SimpleNamespace(start_new_thread=lambda work, _: threads.append(work))
    )
    begin, stop = isolation._AgentLoop.start, isolation._AgentLoop.stop

    def ask_for_the_thread(*arguments):
        begin(*arguments)
        until(lambda: threads)

    def run_it_before_the_loop_cancels(agents, call):
        gate = threading.Event()
        agents.loop.call_soon_threadsafe(gate.wait, 30)
        stop(agents, call)
        threads.pop()()
        gate.set()

    monkeypatch.setattr(isolation._AgentLoop, "start", ask_for_the_thread)
    monkeypatch.setattr(isolation._AgentLoop, "stop", run_it_before_the_loop_cancels)
    pentad.run(tasks("q"), lambda question: calls.append(question), timeout=0.01)
    assert ([run.status for run in stored()], calls) == (["timeout"], [])


def test_errors_stand_unless_a_retry_is_asked_for():
    replies = [ZeroDivisionError(), "yes"]

    def agent(question):
        if isinstance(reply := replies.pop(0), Exception):
            raise reply
        return reply

    rates = [
        pentad.run(tasks("q"), agent, batch="b", retry_errors=retry).figures["pass_at_1"].value
        for retry in (False, False, True)
    ]
    assert rates == [0, 0, 1]


def test_prints_hangs_and_exits_leave_the_json_whole_and_the_process_ends():
    module(
        "noisy",
        """
        import atexit, os, sys, time
        from concurrent.futures import ThreadPoolExecutor
        print("importing")
        atexit.register(print, "leaving")

        def answer(question):
            print("thinking"); os.system("echo from a child")
            if question == "hangs":
                ThreadPoolExecutor().submit(time.sleep, 600).result()
            if question == "exits":
                sys.exit(4)
            return "yes"
        """,
    )
    file = task_file("hangs", "exits", "fine")
    process = start("run", file, "--agent", "noisy:answer", "--timeout", "3", "--json")
    out, err = process.communicate(timeout=90)
    assert process.returncode == 0
    assert json.loads(out)["figures"]["pass_at_1"]["value"] == pytest.approx(1 / 3)
    assert "1 completed, 1 crashed, 1 timed out" in err and "from a child" in err


WAITS = """
    import os, time, pentad

    @pentad.trace(kind="tool")
    def look(question):
        return "seen"

    def answer(question):
        print(question, file=open("calls", "a"))
        look(question)
        while question == "slow" and not os.path.exists("go"):
            time.sleep(0.02)
        return "yes"
"""


@pytest.mark.parametrize(
    ("db", "stop"),
    [("sqlite", signal.SIGINT), ("sqlite", signal.SIGKILL), ("postgresql", signal.SIGKILL)],
    indirect=["db"],
)
def test_a_dead_processs_runs_are_taken_up_and_a_live_ones_left_alone(db, stop, cli):
    stored(db)
    agent = f"{module('waits', WAITS)}:answer"
    command = (
        "run",
        task_file("quick", "slow"),
        "--agent",
        agent,
        "--concurrency",
        "1",
        "--db",
        db,
    )
    with start(*command) as first:
        try:
            while not getattr(by_task(db).get("slow"), "spans", None):
                assert first.poll() is None, first.stderr.read()
                time.sleep(0.2)
            running = by_task(db)["slow"]
            assert (running.status, running.spans[0].tool_result) == ("running", "seen")
            assert "1 done before, 1 left to another process" in cli(*command).stderr
        finally:
            first.send_signal(stop)
        assert first.wait(30) == (130 if stop == signal.SIGINT else -stop)
    Path("go").touch()
    until(lambda: cli(*command).stderr, lambda said: "1 completed, 1 done before" in said)
    assert Path("calls").read_text().split() == ["quick", "slow", "slow"]
    assert [(run.status, len(run.spans)) for run in stored(db)] == [("completed", 1)] * 2
    assert not list(Path().glob("*-run-*"))


@pytest.mark.parametrize(
    ("source", "options", "said"),
    [
        ("import nothing_of_the_kind", (), "line 1: ModuleNotFoundError"),
        ("def answer(:", (), "line 1"),
        ("raise SystemExit(0)", (), "SystemExit"),
        ("def answers(q): ...", (), "Did you mean 'answers'?"),
        ("def answer(a, b): ...", (), "takes the task's input"),
        ("answer = 3", (), "takes the task's input"),
        ("def answer(q): ...", ("--attempts", "0"), "--attempts takes"),
        ("def answer(q): ...", ("--timeout", "nan"), "--timeout takes"),
        ("def answer(q): ...", ("--gate", "format"), "--escalate-to"),
        ("def answer(q): ...", ("--escalate-to", "missing.py:x"), "no file missing.py"),
    ],
)
def test_a_wrong_agent_or_option_is_reported_before_any_run(cli, source, options, said):
    done = cli("run", task_file("q"), "--agent", f"{module('wrong', source)}:answer", *options)
    assert (done.returncode, stored()) == (2, [])
    assert said in done.stderr


def test_an_agent_that_lacks_autogen_is_told_the_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "autogen_core", None)
    done = cli("run", task_file("q"), "--agent", f"{module('bare', 'import autogen_core')}:team")
    assert (done.returncode, stored()) == (2, [])
    assert "pip install '.[autogen]'" in " ".join(done.stderr.split())


def test_tasks_come_from_gaias_columns_or_a_stored_dataset(cli, workspace):
    from pentad.tasks.datasets import import_tasks, named_tasks

    Path("gaia.csv").write_text("task_id,Question,Level,Final answer\ng1,Six times seven?,2,42\n")
    import_tasks(workspace, "quiz", named_tasks(workspace, "gaia.csv"))
    source = "def answer(q): return 'FINAL ANSWER: 42'"
    agent = f"{module('knows', source)}:answer"
    for name, batch in (("gaia.csv", "gaia"), ("quiz", "quiz")):
        assert cli("run", name, "--agent", agent).returncode == 0
        (run,) = stored(batch=batch)
        assert (run.level, run.graded_by, run.success) == ("2", "gaia", True)
