"""Each command, on a local store and on a server, with the same result."""

import itertools
import json
import re
import shutil
import sys
import threading
from dataclasses import replace
from difflib import unified_diff
from pathlib import Path
from types import SimpleNamespace

import pytest

import pentad
from pentad.evaluation.demo.traffic import load_demo_traffic
from pentad.server import middleware
from pentad.server.commands import OFFERED
from pentad.workspace import open_workspace
from tests.support.needs import ROOT
from tests.support.production import arrive, trace
from tests.support.server import Api
from tests.support.word_verifier import rule_by_words

DEMO = Path(pentad.__file__).parent / "evaluation/demo/runs.jsonl"
PASSAGE = "The Tarn runs through Ostwick."
SECRET = "sk-ant-api03-" + "x7Q" * 20
AGENTS = f"""
import pentad

@pentad.trace
def look_up(question):
    return "{PASSAGE}"

def cheap(question):
    if "3" in question:
        raise ValueError("three")
    said = "{PASSAGE} It is salty." if "1" in question else look_up(question)
    return {{"output": said + "\\nFINAL ANSWER: Tarn" * ("2" not in question), "cost_usd": 0.01}}

def odd(question):
    if "1" in question:
        raise ValueError("{SECRET} \\ud800")
    notes = {{"at": range(2), "n": float("nan"), 3: 2**70}}
    return {{"output": "Tarn\\x00\\ud800" if "2" in question else None, "metadata": notes}}

def strong(question):
    return {{"output": "{PASSAGE}\\nFINAL ANSWER: Tarn", "cost_usd": 0.5}}
"""


def write(name, rows):
    Path(name).write_text("\n".join(map(json.dumps, rows)))


def tasks(count, **more):
    return [
        {"task_id": f"t{n}", "input": f"River {n}?", "expected": "Tarn", "sources": [PASSAGE]}
        | more
        for n in range(count)
    ]


def steady(text):
    """Without what differs between any two stores: times, and ids that are drawn by chance."""
    text = re.sub(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:[\d.]+(Z|\+00:00))?", "TIME", text)
    return re.sub(r"[0-9a-f]{8}-[0-9a-f-]{27}", "ID", text)


@pytest.fixture
def both(cli, fake_judge, serve, monkeypatch):
    """Runs a command both ways, holds all that it printed and wrote equal, and returns that."""
    fake_judge.respond = rule_by_words
    monkeypatch.setenv("PENTAD_VERIFIER", fake_judge.environment["PENTAD_JUDGE"])
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.delitem(sys.modules, "agents_here", raising=False)
    Path("agents_here.py").write_text(AGENTS)
    Path("pentad.toml").write_text("[online]\nlight_traffic = 0\n")
    monkeypatch.setenv("PENTAD_MASK_KEY", "the same in both stores, so that masks are too")
    server = serve("--db", "server.db")
    monkeypatch.setenv("PENTAD_API_KEY", server.key)

    def run(line, *more, status=0, writes=(), db="local.db", view=steady):
        results = []
        for place in (["--db", db], ["--server", server.url]):
            done = cli(*line.split(), *more, *place)
            assert done.returncode == status, (line, place, done.stderr)
            where, *said = done.stderr.splitlines()
            assert re.fullmatch(f"Working on the (local store|server) {place[1]}.", where)
            files = [steady(Path(name).read_text("utf-8")) for name in writes]
            for name in writes:
                Path(name).unlink()
            # A judge's speed is estimated for whoever calls it.
            said = [steady(each) for each in said if " about " not in each]
            results.append("\n".join([view(done.stdout), *said, *files]).splitlines())
        assert results[0] == results[1], "\n".join([line, *unified_diff(*results, n=2)])
        return done.stdout

    run.server = server
    return run


def test_the_reading_commands_print_the_same_and_need_only_a_read_only_key(both, cli, monkeypatch):
    store = open_workspace(db="server.db", verifier="none")
    load_demo_traffic(store)
    arrive(store, trace("odd", input="강은?\x1b[31m", tags=["한글"]))
    store.store.close()
    for batch, right in (("old", 9), ("new", 2), ("a/../b", 8)):
        answers = [
            f"{PASSAGE} It is salty.\nFINAL ANSWER: {'Tarn' * (n < right)}." for n in range(10)
        ]
        write(
            "runs.jsonl",
            [t | {"output": a, "cost_usd": 1} for t, a in zip(tasks(10), answers, strict=True)],
        )
        cli("eval", "runs.jsonl", "--batch", batch, "--collection", "basic", "--db", "server.db")
    cli("eval", DEMO, "--batch", "demo", "--verifier", "none", "--db", "server.db")
    both.server.put("/api/views/week", {"since": "2020-01-01T09:00+09:00", "by": "week"})
    key = json.loads(cli("keys", "create", "--read-only", "--json", "--db", "server.db").stdout)
    monkeypatch.setenv("PENTAD_API_KEY", key.get("secret") or key["key"])
    monkeypatch.setenv("LANG", "ko_KR.UTF-8")
    releases = "--a prompt_version=v7 --b prompt_version=v8"
    for line, status in {
        "board --all": 0,
        "board old --by team": 0,
        "board --production --by day --where latency>=1 --environment pentad-demo": 0,
        "board --view week --where tags=한글": 0,
        "board nowhere": 2,
        "board --production --by colour": 2,
        "compare old new --all --detect 3": 0,
        "compare old new a/../b": 0,
        "compare old demo new": 0,
        "compare old new --on nothing": 2,
        f"compare --production {releases}": 0,
        "gate a/../b --min pass_at_1=80% --max error_rate=0": 0,
        "gate new --baseline old --watch pass_at_1": 1,
        "gate old --baseline new --allow-chance --min pass_at_1=1": 1,
        "gate --production --max error_rate=1": 0,
        "gate --view week --baseline prompt_version=v7 --min pass_at_1=1": 1,
        "gate nowhere --min pass_at_1=0": 2,
        "gate old": 2,
        "claims old": 0,
        "claims --production": 0,
        "claims old --all": 0,
    }.items():
        for flags in ([], ["--json"]):
            both(line, *flags, status=status, db="server.db")
    for line, status in {
        "board old --html out": 0,
        "board --production --html out": 0,
        "compare old new --html out": 0,
        "compare old new a/../b --html out": 0,
        "gate new --baseline old --junit out": 1,
        "gate --production --since 5d --against previous --min pass_at_1=1 --markdown out": 1,
        "claims old --csv out": 0,
    }.items():
        both(line, status=status, writes=["out"], db="server.db")
    assert "is salty." in both("claims new", db="server.db")

    printed = json.loads(both("gate new --baseline old --json", status=1, db="server.db"))
    reader = Api(both.server.http, key.get("secret") or key["key"])
    answer = reader.get("/api/gate", batch="new", baseline="old")
    assert "<failure" in answer.pop("junit") and "**FAIL**" in answer.pop("markdown")
    assert answer == printed
    assert reader.get("/api/gate", batch="old", min="pass_at_1=0.9")["passed"] is True
    for query in ("min=pass_at_1=0", "batch=old", "batch=old&min=pass_at_1=0&maks=error_rate=0"):
        reader.refused(422, "GET", f"/api/gate?{query}")
    for line in ("eval runs.jsonl", "datasets import runs.jsonl"):
        refused = cli(*line.split(), "--server", both.server.url)
        assert refused.returncode == 3 and "read-only" in refused.stderr


def test_eval_and_datasets_print_the_same(both):
    odd = {"input": f"Is {SECRET} a key?", "expected": {"a": [1]}, "grader": "fields", "Level": "1"}
    write("quiz.jsonl", [*tasks(3), odd])
    write("more.jsonl", [{"id": "t9", "asked": "강은?", "expected": "Tarn"}])
    write("runs.jsonl", [{"task_id": f"t{n}", "said": PASSAGE} for n in range(3)])
    Path("other").mkdir()
    write(
        "other/runs.jsonl", [{"task_id": f"t{n}", "attempt": 1, "output": "Ouse"} for n in range(3)]
    )
    Path("exact.yaml").write_text("name: exact\nmetricSettings: [Exact Match]\n")
    for line, status in [
        ("datasets list", 0),
        ("datasets import quiz.jsonl", 0),
        ("datasets import quiz.jsonl --json", 0),
        ("datasets import more.jsonl --name quiz --map input=asked --new-version", 0),
        ("datasets list --json", 0),
        ("datasets show quiz --limit 2", 0),
        ("datasets show quiz@00.00.01 --json", 0),
        ("datasets show quizz", 2),
        ("datasets export quiz", 0),
        ("eval runs.jsonl --map output=said --tasks quiz --collection exact.yaml", 0),
        ("eval runs.jsonl --map output=task_id --tasks quiz.jsonl", 2),
        ("eval other/runs.jsonl --tasks quiz.jsonl", 2),
        ("eval other/runs.jsonl --tasks quiz.jsonl --replace --json", 0),
        ("datasets import more.jsonl --name quiz --map input=asked --replace", 0),
        ("datasets add failed runs --where grade=FAILED", 0),
        ("datasets delete quiz", 0),
        ("datasets undo quiz", 0),
        ("datasets changes quiz", 0),
        ("datasets undo quiz --redo", 0),
        ("datasets forget quiz", 0),
        ("datasets undo quiz", 2),
    ]:
        view = untimed if line.startswith("eval") and "--json" in line else steady
        assert SECRET not in both(line, status=status, view=view)


def untimed(text):
    """Sums are rounded, since attempts end in any order."""
    board = json.loads(text, parse_float=lambda number: f"{float(number):.9g}")
    board["figures"] = {k: v for k, v in board["figures"].items() if "latency" not in k}
    # Of two attempts with the same claim, whichever is first pays for it.
    board["figures"]["verify_cost_usd"] = board["figures"]["verify_cost_usd"]["n"]
    board["tools"] = [tool | {"avg_latency": None} for tool in board["tools"]]
    return json.dumps(board, indent=1)


def test_run_gives_the_same_board_and_resumes_alike(both, cli):
    write("quiz.jsonl", [*tasks(5), {"input": f"Is {SECRET} a river?", "expected": "Tarn"}])
    Path("true.yaml").write_text("name: faithful\nmetricSettings: [Claim Verified Rate]\n")
    both("datasets import quiz.jsonl")
    shutil.copytree(ROOT / "examples", "examples")
    start = "run quiz.jsonl --agent agents_here:cheap --json"
    stronger = "--escalate-to agents_here:strong"
    for line in (
        f"{start} --attempts 2 --collection basic --model m --seed 1 --require-final-answer",
        f"{start} --attempts 3 --model m --seed 1 --retry-errors",
        f"{start} --replace",
        f"{start} --batch format {stronger}",
        f"{start} --batch verifier {stronger} --gate verifier",
        f"{start} --batch file {stronger} --gate true.yaml --verify-sample 2",
        "run quiz.jsonl --agent agents_here:odd --batch odd --json",
        "run quiz --agent agents_here:strong --batch stored --json",
        "run examples/research_tasks.jsonl --agent examples/research.py:lenient_team --json",
    ):
        # One at a time, since a board lists runs in the order in which they began.
        assert json.loads(both(line, "--concurrency=1", view=untimed))["unfinished"] == []
    both(f"{start} --seed 2", status=2)
    both("run quizz --agent agents_here:cheap", status=2)
    there, here = (
        json.loads(cli("show", "verifier/t0/1", "--json", "--db", db).stdout)
        for db in ("server.db", "local.db")
    )
    assert [span["kind"] for span in there["spans"]] == [span["kind"] for span in here["spans"]]
    # One batch can be begun in one way and finished in the other.
    again = cli(*f"{start} --batch format {stronger} --db server.db".split())
    assert "6 done before" in again.stderr

    write("sql.jsonl", tasks(1, database="local.db", grader="sql", expected="SELECT 1"))
    for line, named in {
        "run sql.jsonl --agent agents_here:cheap": "'database'",
        "datasets import sql.jsonl": "'database'",
        f"{start} --judge command:true": "no judge 'command:true'",
        f"{start} --verifier local:.": "no verifier",
        f"{start} --project other": "--project",
        f"{start} --db local.db": "--db",
    }.items():
        refused = cli(*line.split(), "--server", both.server.url)
        assert refused.returncode == 2 and named in refused.stderr, refused.stderr


def test_no_attempt_is_lost_or_repeated_while_the_server_restarts(
    cli, db, serve, own_port, monkeypatch
):
    servers, asked, turns = [serve("--db", db, port=own_port)], [], itertools.count(1)
    restart = threading.Thread(target=lambda: servers.append(serve("--db", db, port=own_port)))

    def answer(question):
        asked.append(question)
        if next(turns) == 3:
            servers[0].kill()
            restart.start()
        return "Tarn"

    monkeypatch.setitem(sys.modules, "stopping", SimpleNamespace(answer=answer))
    monkeypatch.setenv("PENTAD_API_KEY", servers[0].key)
    monkeypatch.setenv("PENTAD_SERVER", servers[0].url)
    write("quiz.jsonl", tasks(12))
    done = cli("run", "quiz.jsonl", "--agent", "stopping:answer", "--json")
    assert done.returncode == 0, done.stderr
    restart.join()
    board = json.loads(done.stdout)
    assert (board["n_runs"], board["unfinished"], len(asked), len(servers)) == (12, [], 12, 2)
    assert "12 completed." in done.stderr and not Path(".pentad").exists()


def test_the_place_is_said_and_a_server_in_trouble_never_passes_a_gate(
    cli, serve, own_port, monkeypatch
):
    server = serve("--db", "server.db", port=own_port)
    write("runs.jsonl", tasks(1, output="Tarn"))
    for name, value in {"SERVER": server.url, "API_KEY": server.key, "DB": "local.db"}.items():
        monkeypatch.setenv(f"PENTAD_{name}", value)
    gate = ("gate", "runs", "--min", "pass_at_1=1")
    assert cli("eval", "runs.jsonl").stderr.startswith(f"Working on the server {server.url}.")
    assert cli(*gate).returncode == 0 and not Path("local.db").exists()
    assert cli(*gate, "--db", "local.db").returncode == 2
    for line in ("batches", "keys list", "backup copy.db"):
        assert "works on the local store" in cli(*line.split()).stderr
    monkeypatch.setenv("PENTAD_API_KEY", "wrong")
    refused = cli(*gate, "--junit", "gate.xml")
    server.kill()
    monkeypatch.setenv("PENTAD_API_KEY", server.key)
    down = cli(*gate, "--junit", "gate.xml")
    assert [(each.returncode, each.stdout) for each in (refused, down)] == [(3, "")] * 2
    assert "refused the key" in refused.stderr and not Path("gate.xml").exists()


def call(api, kind, name, **arguments):
    return api.post(f"/api/commands/{kind}/{name}", arguments)[1]


def test_a_claimed_attempt_is_left_to_its_owner_until_that_is_gone(any_api):
    asked = {"batch": "b"}
    sent = [{"run": task, "where": "here"} for task in tasks(1)]
    begun = call(any_api, "send", "begin_attempts", asked=asked, tasks=sent, setup=[[], []])
    ((task_id, number, run_id, stamp, found),) = begun[1]
    run = {"run_id": run_id, "batch_id": "b", "task_id": task_id, "attempt": number}

    def save(owner, claims=(), ended=()):
        entries = {"claims": claims, "steps": [], "ended": ended}
        return call(any_api, "send", "save_attempts", asked=asked, owner=owner * 32, **entries)

    claim, end = [[run, stamp, found]], [[run | {"output": "Tarn"}, stamp]]
    assert [save("a", claim), save("a", claim), save("b", claim)] == [[run_id], [run_id], []]
    call(any_api, "send", "stay_present", owner="a" * 32, leaving=True)
    assert [save("b", claim), save("a", ended=end)] == [[run_id], []]
    assert [save("b", ended=end), save("b", ended=end)] == [[run_id], [run_id]]
    arrive(any_api.workspace, trace("live"))
    other = {"claims": [[run | {"run_id": "live"}, stamp, ["completed", None]]], "steps": []}
    body = other | {"asked": asked, "owner": "a" * 32, "ended": []}
    assert "outside" in any_api.refused(422, "POST", "/api/commands/send/save_attempts", body)


def test_a_request_names_no_file_reaches_no_other_right_and_changes_once(api):
    Path("exact.yaml").write_text("name: exact\nmetricSettings: [Exact Match]\n")
    write("quiz.jsonl", tasks(1))
    sent = [{"run": task, "where": "here"} for task in tasks(1)]
    judged = {"name": "j", "metricSettings": [{"metric": "Bias", "judge": "command:true"}]}
    for status, name, arguments in [
        (404, "begin_attempts", {"tasks": "quiz.jsonl", "setup": [[], []]}),
        (404, "name_gate", {"gate": "exact.yaml"}),
        (422, "name_gate", {"gate": judged}),
        (412, "name_gate", {"gate": None, "newer": True}),
        (404, "delete_dataset", {}),
    ]:
        body = {"asked": {"batch": "b"}} | arguments
        api.refused(status, "POST", f"/api/commands/send/{name}", body)
    for named, status in (("exact.yaml", 404), (judged, 422)):
        body = {"asked": {"batch": "b", "named": named}, "tasks": sent, "setup": [[], []]}
        api.refused(status, "POST", "/api/commands/send/begin_attempts", body)
    for work in (work for work, kind in OFFERED.items() if kind != "read"):
        api.refused(404, "GET", f"/api/commands/read/{work.__name__}?arguments={{}}")
    assert api.get("/api/batches")["batches"] == []
    body = {"name": "quiz", "tasks": sent, "replace": False, "new_version": True}
    for _ in range(2):
        path = "/api/commands/edit/import_dataset"
        assert api.request("POST", path, body, headers={"Idempotency-Key": "k"}).is_success
    assert len(api.get("/v2/datasets/quiz/versions")["versions"]) == 1
    for caller, status in ((api, 200), (api.other("another"), 404)):
        query = {"arguments": '{"name": "quiz"}'}
        reply = caller.request("GET", "/api/commands/read/show_dataset", params=query)
        assert reply.status_code == status


def test_a_gate_on_production_waits_for_spans_that_are_not_settled(api, monkeypatch):
    arrive(api.workspace, *(trace(f"t{n}") for n in range(40)))
    query = {"production": True, "max": "error_rate=0"}
    assert api.get("/api/gate", **query)["passed"] is True
    monkeypatch.setattr(middleware, "reach_of", lambda tx, project_id: 1)
    monkeypatch.setattr(middleware, "caught_up", lambda workspace: replace(workspace, unsettled=2))
    for path in ("/api/gate", "/api/commands/read/gate"):
        assert "2 spans" in api.refused(503, "GET", path, params=query)


def test_a_test_run_is_cross_examined_as_an_evaluated_file_is(both, cli):
    said = [PASSAGE, f"{PASSAGE} It is salty."]
    cases = [
        {"input": f"{n}?", "actualOutput": each, "retrievalContext": [PASSAGE]}
        for n, each in enumerate(said)
    ]
    write("cases.jsonl", cases)
    expected = json.loads(cli("eval", "cases.jsonl", "--json").stdout)["figures"]
    assert expected["claim_verified_rate"]["value"] == pytest.approx(2 / 3)
    server = both.server
    for path, body in {
        "/v1/test-run": {"testCases": [c | {"name": "n", "order": n} for n, c in enumerate(cases)]},
        "/v2/evaluate": {"testCases": cases, "metricCollection": "basic"},
    }.items():
        made = server.post(path, body)["id"]
        # With no wait of its own: the gate waits for the server's work.
        done = cli("gate", made, "--min", "claim_verified_rate=0.6", "--server", server.url)
        assert done.returncode == 0, done.stdout
        found = server.get("/api/board", batch=made)["figures"]["claim_verified_rate"]
        assert found == expected["claim_verified_rate"]
        assert server.get(f"/v2/test-runs/{made}")["status"] == "COMPLETED"
