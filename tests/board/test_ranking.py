import ast
import json
from pathlib import Path

import pytest

import pentad.board
from pentad.board.compare import Difference
from pentad.board.ranking import rank
from pentad.board.settling import settle
from pentad.server.web.words import korean
from pentad.stats.intervals import wilson
from pentad.stats.unpaired import unpaired_change
from tests.support.boards import attempts, store_batch, store_scores

GOOD, NEAR, POOR = "1" * 28 + "00", "1" * 27 + "000", "1" * 10 + "0" * 20


def design(workspace, name, results, **fields):
    return store_batch(workspace, [row | fields for row in attempts(*results)], name)


def printed(cli, *words):
    return json.loads(cli("compare", *words, "--json").stdout)


def test_the_cheapest_and_the_fastest_are_among_the_contenders(any_workspace):
    ranking = rank(
        any_workspace.store,
        [
            design(any_workspace, "poor", POOR, cost_usd=0.01, latency_ms=1),
            design(any_workspace, "near", NEAR, cost_usd=0.1, latency_ms=900),
            design(any_workspace, "unpriced", NEAR, latency_ms=50),
            design(any_workspace, "good", GOOD, cost_usd=1, latency_ms=100),
        ],
    )
    found = ranking.to_json()
    assert found["contenders"] == ["good", "near", "unpriced"]
    assert (found["cheapest"], found["fastest"]) == ("near", "unpriced")
    assert found["notes"] == ["Not priced in full, so never the cheapest: unpriced."]
    assert found["designs"][-1]["beaten_by"] == found["contenders"]
    assert found["designs"][1]["settle"]["tasks_cost_usd"] is None
    assert "near may still be up to" in found["summary"]


def test_a_batch_priced_in_part_is_not_the_cheapest(workspace):
    rows = attempts(*GOOD)
    partly = store_batch(workspace, [rows[0] | {"cost_usd": 0.001}, *rows[1:]], "partly")
    crashed = [*(row | {"cost_usd": 1} for row in rows[:-1]), rows[-1] | {"status": "crashed"}]
    dear = design(workspace, "dear", GOOD, cost_usd=2)
    chosen = [partly, dear, store_batch(workspace, crashed, "crashed")]
    assert rank(workspace.store, chosen).cheapest == "crashed"


def test_few_shared_tasks_are_said_first_and_nothing_is_chosen(workspace, cli):
    for name, results in (("a", GOOD), ("b", NEAR), ("short", "111")):
        design(workspace, name, results, cost_usd=1)
    store_batch(workspace, [{"task_id": "t0"}, {"task_id": "t1", "status": "crashed"}], "ungraded")
    lines = cli("compare", "a", "b", "short", "ungraded").stdout.splitlines()
    assert lines[:2] == [
        "The batches share only 3 of 30 tasks.",
        "Without short, they would share 30.",
    ]
    found = printed(cli, "a", "b", "short", "ungraded")
    assert (found["cheapest"], found["n_tasks"], len(found["designs"])) == (None, 3, 3)
    assert "ungraded has no pass_at_1, and is left out." in found["notes"]


def test_other_graders_and_references_are_said(workspace, cli):
    ways = {"a": {}, "b": {"grader": "exact"}, "c": {"expected": "2"}}
    for name, way in ways.items():
        rows = [{"task_id": f"t{n}", "output": "1", "expected": "1"} | way for n in range(8)]
        store_batch(workspace, rows, name)
    graded = "a and b were graded differently on 8 tasks (default; exact)."
    assert printed(cli, *ways)["notes"][:2] == [
        graded,
        "a and c expect different answers on 8 tasks, such as 't0'.",
    ]
    assert graded in printed(cli, "a", "b")["notes"]


@pytest.mark.parametrize("out_of", [1, 5])
def test_ungraded_batches_are_ranked_on_a_metric(workspace, cli, out_of):
    for name, score in (("a", 0.2), ("b", 0.9), ("c", 0.9)):
        store_batch(workspace, [{"task_id": f"t{n}"} for n in range(20)], name)
        store_scores(workspace, name, "Tone", [score * out_of] * 20)
    assert printed(cli, *"abc")["notes"][-1].endswith("(--on): Tone.")
    found = printed(cli, *"abc", "--on", "Tone")
    assert found["contenders"] == ["b", "c"]
    assert found["designs"][2]["low"] < -0.7 * out_of < found["designs"][2]["high"] < 0
    assert "Did you mean" in cli("compare", *"abc", "--on", "Tonr").stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [("a b a", "named twice"), ("a b --detect 0", "in points"), ("a b " * 11, "2 to 20")],
)
def test_what_cannot_be_ranked_is_refused(workspace, cli, words, said):
    for name in "ab":
        design(workspace, name, "1")
    done = cli("compare", *words.split())
    assert done.returncode == 2 and said in done.stderr


def test_no_evidence_says_what_would_settle_it_and_at_what_cost(workspace, cli):
    design(workspace, "a", "11111000", cost_usd=0.1)
    design(workspace, "b", "11111111", cost_usd=0.3)
    plain = printed(cli, "a", "b")
    assert "settle" not in plain and "To show one of 5.0 pt" in plain["summary"]
    small, large = (
        printed(cli, "a", "b", "--detect", size)["settle"]["figures"]["pass_at_1"]
        for size in ("5", "37.5")
    )
    assert 10 < large["more_tasks"] < 60 and 500 < small["more_tasks"] < 3000
    assert large["tasks_cost_usd"] == pytest.approx(0.4 * large["more_tasks"])
    assert large["attempts"] is None and large["low"] == plain["figures"]["pass_at_1"]["low"]


def test_attempts_are_advised_only_where_they_vary(workspace, cli):
    batches = {"a": ["110", "100"], "b": ["101", "010"], "c": ["111", "000"], "d": ["000", "111"]}
    for name, results in batches.items():
        design(workspace, name, results * 30, cost_usd=1)
    varying, steady = (
        printed(cli, *pair, "--detect", "5")["settle"]["figures"]["pass_at_1"]
        for pair in ("ab", "cd")
    )
    assert varying["attempts_cost_usd"] == 2 * 60 * (varying["attempts"] - 3) > 0
    assert steady["attempts"] is None and steady["more_tasks"]
    wide = printed(cli, "a", "b", "--detect", "30")["settle"]["figures"]["pass_at_1"]
    assert wide["more_tasks"] == 0


def test_unpaired_traffic_is_told_how_much_more_it_takes():
    low, high = unpaired_change(0.5, wilson(0.5, 400), 0.55, wilson(0.55, 400)).interval
    found = Difference(
        axis="outcome",
        unit="share",
        better="higher",
        a=0.5,
        b=0.55,
        difference=0.05,
        low=low,
        high=high,
        p_value=0.16,
        n_tasks=400,
    )
    # The textbook's 1,565 a side for 50% against 55%.
    assert settle(found, 5).times_the_traffic == pytest.approx(1565 / 400, rel=0.1)
    assert "times the traffic" in str(settle(found, 5))


def test_every_sentence_has_its_korean():
    templates = {
        call.args[0].value
        for path in Path(pentad.board.__file__).parent.glob("*.py")
        for call in ast.walk(ast.parse(path.read_text("utf-8")))
        if getattr(getattr(call, "func", None), "id", None) == "Said"
        if isinstance(call.args[0], ast.Constant)
    }
    assert len(templates) > 20 and templates <= korean().keys()
