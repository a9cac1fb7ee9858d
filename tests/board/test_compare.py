import json

import pytest

from pentad.board.compare import compare
from pentad.formats.read import read_files
from pentad.ingest.batch import ingest_batch
from tests.support.boards import attempts, called, store_batch, store_scores, varied


def compared(workspace, a, b):
    selections = store_batch(workspace, a, "old"), store_batch(workspace, b, "new")
    return compare(workspace.store, *selections)


def test_a_batch_against_itself_gives_no_evidence(any_workspace):
    selection = store_batch(any_workspace, [varied(number) for number in range(30)])
    figures = compare(any_workspace.store, selection, selection).figures.values()
    assert {found.verdict for found in figures} == {"no_evidence"}
    assert {(f.difference, f.p_value) for f in figures if f.a is not None} == {(0, 1)}


def test_tasks_are_paired_by_id_and_the_others_are_named(workspace):
    new = [*attempts(*"11111110"), {"task_id": "extra", "success": False}][::-1]
    comparison = compared(workspace, attempts(*"0000000001"), new)
    found = comparison.figures["pass_at_1"]
    assert (found.a, found.b, found.p_value, found.verdict) == (0, 7 / 8, 2 / 2**7, "better")
    assert (comparison.only_in_a, comparison.only_in_b) == (["t8", "t9"], ["extra"])
    assert "only old ran them: 2 tasks (t8 and t9)" in comparison.notes[0]
    assert len(comparison.improved) == 7 and comparison.regressed == []
    assert "The pass rate is better" in comparison.summary


def test_batches_with_no_common_task_are_not_compared(workspace):
    comparison = compared(workspace, attempts("1"), [{"task_id": "other", "success": False}])
    found = comparison.figures["pass_at_1"]
    assert (found.a, found.b, found.p_value, found.verdict) == (1, 0, None, "no_evidence")
    assert "no task in common" in comparison.summary


def test_lower_is_better_for_costs_and_neither_for_searches(workspace):
    old = [{"success": True, "total_tokens": 900 + n, "latency_ms": 90 + n} for n in range(12)]
    new = [
        row | {"total_tokens": 500, "latency_ms": 400, "events": called("search", "a page")}
        for row in old
    ]
    old = [row | {"events": called("add", "2")} for row in old]
    figures = compared(workspace, old, new).figures
    assert (figures["tokens_per_success"].verdict, figures["p95_latency"].verdict) == (
        "better",
        "worse",
    )
    searches = figures["avg_search_calls"]
    assert (searches.changed, searches.difference, searches.verdict) == (True, 1, "no_evidence")


def test_metrics_are_compared_where_both_were_scored(workspace):
    selections = [store_batch(workspace, [{}] * 8, batch) for batch in ("old", "new")]
    store_scores(workspace, "old", "Tone", [0.9] * 7 + [0.0])
    store_scores(workspace, "new", "Tone", [0.6] * 7 + ["skipped"])
    found = compare(workspace.store, *selections).metrics["Tone"]
    assert (found.verdict, found.n_tasks) == ("worse", 7)
    assert found.difference == pytest.approx(-0.3)


@pytest.mark.parametrize(("temperature", "noted"), [(0.2, False), (0.9, True)])
def test_changing_two_things_at_once_is_noted(workspace, temperature, noted):
    old, new = (
        {"model_name": "m1", "temperature": 0.2},
        {"model_name": "m2", "temperature": temperature},
    )
    notes = " ".join(compared(workspace, [old], [new]).notes)
    assert ("differ in model (m1 against m2) and temperature" in notes) == noted


def test_the_fine_tuned_telecom_agent_passes_more_and_loops(workspace, shared, cli):
    for batch, suffix in (("base", ""), ("tuned", "-finetuned")):
        path = shared / f"data/tau/tau2-telecom-gpt-4.1{suffix}.json.gz"
        ingest_batch(workspace, read_files([path], workspace.settings), batch)
    figures = json.loads(cli("compare", "base", "tuned", "--json").stdout)["figures"]
    assert [figures["pass_at_1"][key] for key in ("a", "b", "verdict")] == [0.45, 0.75, "better"]
    assert [figures["loop_rate"][key] for key in "ab"] == [0, 0.125]
    lines = cli("compare", "base", "tuned").stdout.splitlines()
    assert any("loop_rate" in line and "12.5%" in line for line in lines)
    assert max(map(len, lines)) <= 80
