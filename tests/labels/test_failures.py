import json
import shlex
import unicodedata
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from pentad.board.build import build_board
from pentad.board.deployments import deployments
from pentad.model.annotation import Annotation
from pentad.model.errors import InputError, NotFoundError
from pentad.model.run import Source, Span
from pentad.model.score import Score
from pentad.production.choice import Choice
from pentad.review import failures
from pentad.review.causes import add_cause, remove_cause, set_cause, set_causes, unexplained_runs
from pentad.store.review.annotations import add_annotations
from pentad.store.runs.failures import newest_ids
from pentad.store.scoring.scores import save_scores
from pentad.tasks.datasets import dataset_tasks
from pentad.tasks.from_runs import collect_runs, next_commands
from pentad.text.alike import leaders
from tests.support.boards import store_batch
from tests.support.help_desk import hold_to_the_gate
from tests.support.production import arrive, trace

START = datetime(2026, 3, 2, tzinfo=UTC)


def score(run_id, passed, reason=None, **more):
    result = {"status": "scored", "value": float(passed), "passed": passed, "threshold": 0.5}
    return Score(run_id=run_id, metric="Tone", collection="care", reason=reason, **result | more)


def refund(error):
    return [Span("tool", span_id="s", tool_name="refund", tool_error=error)]


def mixed_traffic(workspace):
    crash = {"status": "crashed", "output": None}
    arrive(
        workspace,
        *(trace(f"e{n}", stop_reason=f"TimeoutError: id{n}f after {n} s", **crash) for n in "1234"),
        *(trace(f"t{n}", spans=refund(f"Order {n}00 is locked")) for n in "123"),
        trace("recovered", spans=refund("Order 9 is locked"), tags=["École"]),
        *(trace(f"r{n}") for n in "12"),
        trace("q1", input="주문한 램프를 환불하고 싶어요"),
        trace("q2", input="주문한 램프를 환불하고 싶습니다"),
        trace("alone", input="Where is Ostwick?"),
        *(
            trace(f"v{n}", thread_id="v", input=f"Hi{'!' * n}", started_at=START + timedelta(n))
            for n in (1, 2)
        ),
        trace("good"),
    )
    rude = ["The reply mocks the customer.", "The reply mocks the customer twice."]
    with workspace.store.write() as tx:
        made = [score(f"t{n}", False) for n in "123"] + [score("good", True)]
        made += [score(f"r{n}", False, reason) for n, reason in enumerate(rude, 1)]
        save_scores(tx, 1, [*made, score(None, False, target="thread", thread_id="v")])
        add_annotations(
            tx, 1, [Annotation(value=False, run_id=id_) for id_ in ("q1", "q2", "alone")]
        )


def ids(workspace, *where):
    selection = Choice(production=True, where=where).selection(workspace)
    with workspace.store.read() as tx:
        return set(newest_ids(tx, selection))


def grouped(workspace):
    with workspace.store.read() as tx:
        return failures.group_failures(tx, workspace.traces)


def test_failures_of_every_kind_are_grouped_filtered_and_found(any_workspace, monkeypatch):
    mixed_traffic(workspace := any_workspace)
    found = grouped(workspace)
    assert [group.n for group in found.groups] == [4, 3, 2, 2, 1, 1] and found.n_failed == 13
    assert {(g.kind, g.subject): sorted(g.run_ids) for g in found.groups} == {
        ("error", None): ["e1", "e2", "e3", "e4"],
        ("tool", "refund"): ["t1", "t2", "t3"],
        ("reason", "Tone"): ["r1", "r2"],
        ("question", None): ["q1", "q2"],
        ("metric", "Tone"): ["v1"],
        ("other", None): ["alone"],
    }
    assert ids(workspace, "failure = metric") == {"t1", "t2", "t3", "r1", "r2", "v1"}
    assert ids(workspace, "failure is empty") == {"recovered", "good", "v2"}
    assert ids(workspace, "failed_tool = refund") == {"t1", "t2", "t3", "recovered"}
    assert len(unexplained_runs(workspace, workspace.traces)) == 13
    decomposed = unicodedata.normalize("NFD", "환불")
    sought = {"timeouterror": 4, "REFUND": 4, "is locked": 4, "ÉCOLE": 1, decomposed: 2}
    assert {text: len(ids(workspace, f"text ~ {text}")) for text in sought} == sought
    monkeypatch.setattr(failures, "MOST_GROUPED", 5)
    assert sum(group.n for group in grouped(workspace).groups) == grouped(workspace).n_grouped == 5


def test_unlike_texts_stay_apart():
    texts = [
        "Card 12 was declined",
        "Card 99 was declined",
        "Card reader is offline",
        "404",
        "500",
        "?",
    ]
    assert len(set(leaders(texts, 0.5).values())) == 5


def test_a_project_has_causes_of_its_own(any_workspace):
    mixed_traffic(workspace := any_workspace)
    with pytest.raises(InputError, match="--add NAME"):
        set_cause(workspace, "t1", "잠긴 주문")
    for name in ("step repetition", "2.3", "other", " "):
        with pytest.raises(InputError):
            add_cause(workspace, name)
    add_cause(workspace, "잠긴 주문", "The order was locked.", "tool use")
    assert set_cause(workspace, "t1", "잠긴주문").failure_stage == "tool_use"
    set_cause(workspace, "t2", "No cause")

    def counted():
        return {
            c.root_cause: c.n
            for c in build_board(workspace.store, workspace.traces, workspace.settings).causes
        }

    assert counted() == {"잠긴 주문": 1, "No cause": 1}
    assert ids(workspace, "cause = 잠긴 주문") == {"t1"}
    assert {"t1", "t2"}.isdisjoint(unexplained_runs(workspace, workspace.traces))
    remove_cause(workspace, "잠긴 주문")
    assert counted() == {"Other": 1, "No cause": 1}


def test_a_judge_names_groups_and_gives_own_causes_to_failed_metrics(cli, fake_judge):
    rows = [{"task_id": n, "input": "Say hi.", "output": "No.", "expected": "No."} for n in "ab"]
    Path("b.jsonl").write_text("\n".join(map(json.dumps, rows)))
    Path("c.yaml").write_text(
        "name: c\nmetrics:\n- {metric: Pattern Match, arguments: {pattern: hi}}"
    )
    assert (done := cli("eval", "b.jsonl", "--collection", "c.yaml")).returncode == 0, done.stderr
    assert "2 failed runs" in cli("causes").stdout and not fake_judge.calls
    fake_judge.script({"name": "Will not greet"})
    (group,) = json.loads(cli("failures", "--ask", "--json").stdout)["groups"]
    assert (group["name"], group["n"]) == ("Will not greet", 2)
    cli("causes", "--add", "Sulking", "--meaning", "It declines for no reason.")
    fake_judge.script(*[{"reason": "It said no.", "cause": "Sulking", "stage": "planning"}] * 2)
    (count,) = json.loads(cli("causes", "--ask", "--json").stdout)
    assert (count["root_cause"], count["by_source"]["judge"]) == ("Sulking", 2)
    cli("failures", "--group", group["id"], "--cause", "1.1")
    assert json.loads(cli("causes", "--json").stdout)[0]["by_source"]["person"] == 2
    refused = cli("failures", "--group", "nope", "--dataset", "d")
    assert refused.returncode == 2 and "no group 'nope'" in refused.stderr


def test_tau_bench_gets_no_cause_or_grounding_without_evidence(cli, shared):
    file = str(shared / "data/tau/tau-bench-gpt-4o-airline.json.gz")
    board = json.loads(cli("eval", file, "--verifier", "none", "--json").stdout)
    assert {cause["id"] for cause in board["causes"]} == {"FM-1.3", "FM-1.5"}
    assert board["figures"]["grounded_pct"]["value"] is None
    assert board["pass_k"][0]["pass_hat_k_low"] == board["figures"]["pass_at_1"]["low"]
    found = json.loads(cli("failures", "--json").stdout)
    assert sum(group["n"] for group in found["groups"]) == 116
    assert found["groups"][0]["subject"] == "book_reservation"


def test_a_task_keeps_its_sources_and_nothing_of_the_version_that_failed(any_workspace):
    def asked(run_id, text):
        search = Span("retriever", span_id="s", documents=[Source("d", text)])
        return trace(run_id, input="Sum up.", spans=[search], metadata={"prompt_version": "v8"})

    workspace = any_workspace
    arrive(
        workspace,
        asked("a", "Red."),
        asked("b", "Red."),
        asked("c", "Blue."),
        trace("d", input=None),
    )
    with workspace.store.write() as tx:
        save_scores(tx, 1, [score("a", False)])
    assert collect_runs(workspace, "my set", list("abcd")) == (4, 2, 0, 1)
    assert collect_runs(workspace, "my set", ["b"]) == (1, 0, 1, 0)
    tasks = [item.run for item in dataset_tasks(workspace, "my set")]
    assert [(t.sources[0].text, list(t.metadata)) for t in tasks] == [
        ("Red.", ["origin"]),
        ("Blue.", ["origin"]),
    ]
    run, *_, gate = map(shlex.split, next_commands("my set", tasks))
    assert (run[-2:], gate[2:]) == (["--collection", "care"], ["my set-new", "--min=Tone=0.5"])
    for nothing in ([], ["d"]):
        with pytest.raises(InputError, match="nothing to add"):
            collect_runs(workspace, "none", nothing)


def test_from_failing_claims_to_a_gate_on_the_command_line(cli, fake_judge):
    board = cli("demo", "--production").stdout
    assert board.index("Findings") < len("\n".join(board.splitlines()[:24]))
    chosen = ("--production", "--where", "metadata.prompt_version=v8")
    largest = json.loads(cli("failures", *chosen, "--json").stdout)["groups"][0]
    one = cli("failures", *chosen, "--group", largest["id"], "--dataset", "one", "--json")
    assert json.loads(one.stdout)["runs"] == largest["n"]
    assert "4 new" in cli("datasets", "add", "all", *chosen).stdout
    claims, failures, _ = (
        shlex.split(line)[1:] for line in board.splitlines() if line.startswith("    pentad ")
    )
    assert "Sunday delivery is free" in cli(*claims).stdout
    hold_to_the_gate(cli(*failures, "--dataset", "invented").stdout, fake_judge)


def test_a_metric_that_restates_a_figure_is_no_second_finding(cli, workspace):
    cli("demo", "--production")
    cli("collections", "create", "claims", "--metric", "Claim Verified Rate")
    assert cli("score", "traces", "--collection", "claims", "--verifier", "none").returncode == 0
    found = json.loads(cli("board", "--production", "--json").stdout)["findings"]
    assert [each["figure"] for each in found] == ["claim_verified_rate", "user_rating"]
    assert "Claim Verified Rate" in found[0]["also"]
    assert (
        "--until 2100-01-01T00:00:00" in cli("board", "--production", "--until=2100-01-01").stdout
    )


def test_a_misspelt_key_of_the_metadata_is_refused(cli, workspace):
    typo = ("--where", "metadata.prompt_verison!=v8")
    assert cli("views", "save", "before any traffic", *typo).returncode == 0
    arrive(workspace, trace("a", metadata={"prompt_version": "v8", "plan": {"tier": 0}}))
    for command in (
        ("gate", "--production", "--max", "error_rate=0.1"),
        ("alerts", "create", "a", "--figure", "error_rate", "--dry-run"),
    ):
        refused = cli(*command, *typo)
        assert refused.returncode == 2
        assert "Did you mean 'metadata.prompt_version'?" in refused.stderr
    for known in ("metadata.plan.tier=1", "metadata.plan is empty"):
        assert "0 traces" in cli("board", "--production", "--where", known).stdout


def test_an_agent_that_retrieves_afresh_is_not_held_to_the_old_sources(cli):
    Path("t.jsonl").write_text(
        '{"task_id": "t", "input": "Hi", "output": "Old.", "sources": ["Old."]}'
    )
    Path("fresh.py").write_text(
        "import pentad\n"
        "@pentad.trace(kind='retriever')\n"
        "def find(question): return ['New.']\n"
        "def answer(question): return find(question)[0]\n"
    )
    assert cli("run", "t.jsonl", "--agent", "fresh.py:answer", "--verifier", "none").returncode == 0
    shown = cli("show", "t/t", "--json").stdout
    assert "New." in shown and "Old." not in shown


def test_a_threads_traces_count_as_related(workspace):
    arrive(
        workspace, *(trace(f"t{n}", thread_id=f"th{n // 20}", started_at=START) for n in range(200))
    )
    with workspace.store.write() as tx:
        save_scores(tx, 1, [score(f"t{n}", n // 20 % 2 == 0) for n in range(200)])
        add_annotations(tx, 1, [Annotation(value=n < 100, run_id=f"t{n}") for n in range(200)])
    board = build_board(workspace.store, workspace.traces, workspace.settings, by="day")
    for shown in (board, *board.groups):  # Wilson's interval for 5 of 10, and not for 100 of 200
        assert shown.figures["user_rating"].low == pytest.approx(0.237, abs=0.001)
        assert shown.metrics["Tone"].pass_low == pytest.approx(0.237, abs=0.001)


def test_a_release_and_its_rollback_are_marked_and_a_rare_prompt_is_not(workspace):
    def made(n):
        release, prompt = "b" if 100 <= n < 150 else "a", "rare" if n % 30 == 29 else "p"
        metadata = {"release": release, "prompt_version": prompt}
        return trace(f"t{n}", started_at=START + timedelta(minutes=n), metadata=metadata)

    arrive(workspace, *map(made, range(200)))
    board = build_board(workspace.store, workspace.traces, workspace.settings)
    with workspace.store.read() as tx:
        found = deployments(tx, board.runs)
    minutes = [((d.time - START.timestamp()) / 60, d.value, d.began) for d in found]
    assert minutes == [(100, "b", True), (149, "b", False)]


def test_productions_report_has_its_trends(cli, workspace):
    mixed_traffic(workspace)
    cli("board", "--production", "--html", "report.html")
    assert 'id="over-time"' in Path("report.html").read_text()


def test_many_causes_are_stored_all_or_none(any_workspace):
    selection = store_batch(any_workspace, [{"task_id": n, "success": False} for n in range(120)])
    causes = {f"b/{n}": "2.3" if n else "1.1" for n in range(120)}
    with pytest.raises(NotFoundError):
        set_causes(any_workspace, causes | {"b/nowhere": "2.3"})
    assert len(unexplained_runs(any_workspace, selection)) == 120
    set_causes(any_workspace, causes)
    assert unexplained_runs(any_workspace, selection) == []
    assert set_cause(any_workspace, "b/119", None).root_cause is None
    assert len(unexplained_runs(any_workspace, selection)) == 1
