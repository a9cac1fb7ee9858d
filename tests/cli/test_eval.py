import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest


def write(name, *runs):
    Path(name).write_text("".join(json.dumps(run) + "\n" for run in runs))
    return name


def answer(task, output, expected="Douro", **fields):
    return {"task_id": task, "output": output, "expected": expected, **fields}


@pytest.fixture
def out(cli):
    def run(*arguments):
        result = cli(*arguments, "--json")
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return run


def value(board, figure="pass_at_1"):
    return board["figures"][figure]["value"]


def test_a_file_becomes_a_batch_and_a_repeat_adds_nothing(out, db):
    file = write("rivers.jsonl", answer("a", "douro."), answer("a", "Tagus"), answer("b", "Douro"))
    board = out("eval", file, "--db", db)
    assert (board["batch"], board["n_runs"], board["n_tasks"]) == ("rivers", 3, 2)
    assert value(board) == pytest.approx(2 / 3)
    assert out("eval", file, "--db", db) == board == out("board", "--db", db)
    assert out("sql", "SELECT task_id, attempt, success FROM runs ORDER BY 1, 2", "--db", db) == [
        {"task_id": "a", "attempt": 1, "success": True},
        {"task_id": "a", "attempt": 2, "success": False},
        {"task_id": "b", "attempt": 1, "success": True},
    ]
    assert [(b["batch"], b["n_runs"]) for b in out("batches", "--db", db)] == [("rivers", 3)]


@pytest.mark.parametrize("last", ['{"output": "cut o', json.dumps(answer("z", "x", grader="gia"))])
def test_a_bad_last_row_stores_nothing(cli, out, last):
    file = write("runs.jsonl", *(answer(str(task), "Douro") for task in range(450)))
    Path(file).write_text(Path(file).read_text() + last)
    result = cli("eval", file)
    assert result.returncode == 2 and "runs.jsonl, line 451" in result.stderr
    assert out("batches") == [] == out("sql", "SELECT * FROM runs")


def test_other_content_for_a_stored_attempt_is_refused_until_replaced(cli, out, db):
    out("eval", write("runs.jsonl", answer("a", "Tagus")), "--db", db)
    write("runs.jsonl", answer("new", "Douro"), answer("a", "Douro"))
    refused = cli("eval", "runs.jsonl", "--db", db)
    assert refused.returncode == 2
    assert "line 2" in refused.stderr and "--replace" in refused.stderr
    assert out("board", "--db", db)["n_runs"] == 1
    assert value(out("eval", "runs.jsonl", "--replace", "--db", db)) == 1


def test_one_attempt_twice_in_the_input_must_agree(cli, out):
    same = answer("a", "Douro", attempt=1)
    assert out("eval", write("same.jsonl", same, same))["n_runs"] == 1
    result = cli("eval", write("other.jsonl", same, same | {"output": "Tagus"}))
    assert result.returncode == 2 and "line 1" in result.stderr and "line 2" in result.stderr


def test_bare_answers_say_nothing_of_loops_searches_or_critics(out, db):
    board = out("eval", write("bare.jsonl", answer("a", "Douro")), "--db", db)
    unknown = ("loop_rate", "avg_search_calls", "critic_engaged", "revisions")
    assert [value(board, figure) for figure in unknown] == [None] * 4
    capped = answer("b", "Tagus", terminated_by="max_messages")
    board = out("eval", write("capped.jsonl", answer("a", "Douro"), capped), "--db", db)
    assert value(board, "loop_rate") == 0.5
    views = out("sql", "SELECT loop_rate FROM mv_batch_summary ORDER BY batch_id", "--db", db)
    assert views == [{"loop_rate": None}, {"loop_rate": 0.5}]


def test_runs_without_ids_pair_up_by_their_question(out):
    rows = [{"input": f"{n}+1?", "output": str(n + 1), "expected": str(n + 1)} for n in range(3)]
    out("eval", write("a.jsonl", *rows))
    out("eval", write("b.jsonl", *reversed(rows)))
    assert out("sql", "SELECT count(DISTINCT task_id) AS n FROM runs") == [{"n": 3}]


def test_tasks_join_at_first_or_later_and_rescore_takes_corrections(cli, out):
    log = write("log.jsonl", {"task_id": "a", "output": "Douro"}, {"task_id": "b", "output": "4"})
    assert value(out("eval", log)) is None
    tasks = write("tasks.jsonl", *({"task_id": t, "expected": "Douro"} for t in "ab"))
    assert value(out("eval", log, "--tasks", tasks)) == 0.5
    assert value(out("eval", log)) == 0.5
    fixed = write("fixed.jsonl", {"task_id": "b", "expected": "4.0"})
    assert value(out("rescore", "log", "--tasks", fixed)) == 1
    stray = cli("eval", log, "--tasks", write("stray.jsonl", {"task_id": "x", "expected": "1"}))
    assert stray.returncode == 2 and "'x'" in stray.stderr and "'a'" in stray.stderr


def test_a_required_final_answer_stays_required_and_a_reported_verdict_stays(out):
    runs = [answer("a", "Douro"), answer("b", "FINAL ANSWER: Douro")]
    board = out("eval", write("runs.jsonl", *runs), "--require-final-answer")
    assert (value(board), value(board, "format_invalid_rate")) == (0.5, 0.5)
    assert out("rescore", "runs")["figures"] == board["figures"]
    out("eval", write("told.jsonl", answer("a", "Tagus", success=True)))
    assert value(out("rescore", "told")) == 1


KILLED_ONCE_SOME_ARE_STORED = """
import os, sqlite3
import sqlalchemy as sa
from pentad.cli import main

reader = sqlite3.connect(".pentad/pentad.db", check_same_thread=False)

@sa.event.listens_for(sa.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "INSERT INTO runs " in statement and reader.execute("SELECT 1 FROM runs LIMIT 1").fetchall():
        os.kill(os.getpid(), 9)

main()
"""


def test_a_killed_import_is_finished_by_running_it_again(out):
    file = write("runs.jsonl", *(answer(str(task), "Douro") for task in range(4000)))
    out("batches")
    killed = subprocess.run([sys.executable, "-c", KILLED_ONCE_SOME_ARE_STORED, "eval", file])
    with closing(sqlite3.connect(".pentad/pentad.db")) as reader:
        [stored] = reader.execute("SELECT count(*) FROM runs").fetchone()
    assert killed.returncode == -signal.SIGKILL and 0 < stored < 4000
    assert out("eval", file)["n_runs"] == 4000


def test_show_prints_users_text_as_text(cli, out):
    events = [
        {
            "message_type": "tool_call",
            "call_id": "1",
            "tool_name": "찾기",
            "tool_args": {"q": "강"},
        },
        {"message_type": "tool_error", "call_id": "1", "tool_error": "[red]no[/red]\x1b[2J"},
    ]
    out("eval", write("runs.jsonl", answer("a", "Tagus [d1]", events=events)))
    shown = cli("show", "runs/a/1").stdout
    assert all(
        part in shown for part in ['찾기 {"q":"강"}', "[red]no[/red]", "Tagus [d1]", "wrong"]
    )
    assert "\x1b" not in shown
    assert out("show", "runs/a")["success"] is False


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["eval", "absent.jsonl"], "absent.jsonl"),
        (["eval", "runs.jsonl", "--batch", " "], "name"),
        (["eval", "runs.jsonl", "--collection", "nothing"], "nothing"),
        (["eval", "runs.jsonl", "--verifier", "locl"], "locl"),
        (["eval", "runs.jsonl", "--map", "output"], "output"),
        (["eval", "runs.jsonl", "--db", "mysql://x"], "postgresql://"),
        (["eval", "runs.jsonl", "--project", "nope"], "nope"),
        (["rescore", "nothing"], "nothing"),
        (["show", "nothing"], "nothing"),
        (["sql", "DROP TABLE runs"], "SELECT"),
    ],
)
def test_bad_usage_exits_2_and_stores_nothing(cli, out, arguments, said):
    write("runs.jsonl", answer("a", "Douro"))
    result = cli(*arguments)
    assert (result.returncode, result.stdout) == (2, "") and said in result.stderr
    assert out("batches") == []


def test_korean_prints_where_the_locale_is_ascii(out, monkeypatch):
    out("eval", write("runs.jsonl", answer("강", "도루")))
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    show = [sys.executable, "-m", "pentad", "show", "runs/강"]
    assert json.loads(subprocess.check_output([*show, "--json"]))["output"] == "도루"
    assert b"Douro" in subprocess.check_output(show)
