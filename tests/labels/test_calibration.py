import csv
import io
import json
from pathlib import Path

import pytest

from pentad.board.build import build_board
from pentad.judges.entailment.calibration import calibration_of
from pentad.judges.entailment.local import LocalVerifier
from pentad.model.annotation import Annotation
from pentad.review.evidence import Evidence
from pentad.review.labels import save_label
from pentad.stats.correction import best_threshold
from pentad.store.review.annotations import add_annotations
from pentad.store.runs.records import run_id_for
from tests.support.boards import store_batch, store_scores, verdict


def jsonl(name, rows):
    Path(name).write_text("\n".join(map(json.dumps, rows)))
    return name


def scored(workspace, values):
    selection = store_batch(workspace, [{"task_id": f"t{n}"} for n in range(len(values))])
    store_scores(workspace, "b", "Tone", values)
    return selection


def test_a_verifier_that_approves_everything_gets_tnr_0_and_a_warning(cli, fake_judge):
    rows = [{"claim": f"It is {n}.", "sources": ["It is 1."], "supported": n == 1} for n in (1, 2)]
    judge = ("--verifier", fake_judge.environment["PENTAD_JUDGE"])
    result = cli("calibrate", jsonl("c.jsonl", rows), *judge, "--json")
    found = json.loads(result.stdout)
    names = ("n", "examiner_tpr", "examiner_tnr", "balanced_accuracy")
    assert [found[name] for name in names] == [2, 1, 0, 0.5]
    assert "passes nearly everything" in result.stderr
    found = json.loads(cli("calibrate", jsonl("c.jsonl", rows[:1]), *judge, "--json").stdout)
    assert [found[name] for name in names] == [1, 1, None, None]


def test_labels_correct_a_metrics_rate_on_the_board(any_workspace):
    selection = scored(any_workspace, [0.9] * 4 + [0.6] * 4 + [0.1] * 2)
    for number, passed in [(0, False), (0, True), (4, False), (8, False)]:
        save_label(any_workspace, "tone", passed, run_id=f"b/t{number}")
    found = Evidence(any_workspace, selection).calibration("Tone")
    assert (found.n, found.tpr.value, found.tnr.value, found.raw_rate) == (3, 1, 0.5, 0.8)
    assert found.corrected.low < found.corrected.value == 0.4 < found.corrected.high
    assert found.suggested_threshold == 0.75 and not found.random
    assert found.disagreements == [run_id_for("b", "t4", 1)]
    board = build_board(any_workspace.store, selection, any_workspace.settings).to_json()
    assert board["metrics"]["Tone"]["calibration"]["corrected_rate"] == 0.4
    save_label(any_workspace, "Tone", None, run_id="b/t4")
    assert [(s.name, s.n_labelled) for s in Evidence(any_workspace, selection).subjects()] == [
        ("Tone", 2)
    ]


def test_another_batchs_labels_correct_a_rate_by_their_tpr_and_tnr(workspace, cli):
    scored(workspace, [0.9] * 9 + [0.1] + [0.9] * 4 + [0.1] * 16)
    for number in range(30):  # TPR 0.9, TNR 0.8
        save_label(workspace, "Tone", number < 10, run_id=f"b/t{number}")
    store_batch(workspace, [{}] * 20, "later")
    store_scores(workspace, "later", "Tone", [0.9] * 11 + [0.1] * 9)
    result = cli("calibrate", "--batch", "later", "--labels-from", "b", "--json")
    found = json.loads(result.stdout)["examiners"]["Tone"]
    assert (found["raw_rate"], found["corrected_rate"]) == (0.55, pytest.approx(0.5))


def test_a_sample_sheet_comes_back_as_random_labels(workspace, cli):
    selection = scored(workspace, [0.9, 0.1] * 5)
    first = Evidence(workspace, selection).next_items("Tone", count=5)
    sheet = cli("label", "--sample", 4, "--metric", "tone").stdout.lstrip("\ufeff")
    assert [row["run_id"] for row in csv.DictReader(io.StringIO(sheet))] == [
        item.run_id for item in first[:4]
    ]
    Path("s.csv").write_text(sheet.replace('"TRUE",""', '"TRUE","Pass"'))
    assert "Stored 4 labels" in cli("label", "--file", "s.csv").stdout
    assert Evidence(workspace, selection).next_items("Tone") == first[4:]
    found = json.loads(cli("calibrate", "--batch", "b", "--json").stdout)["examiners"]["Tone"]
    assert (found["n"], found["random"], found["examiner_tnr"]) == (4, True, None)


def test_ratings_count_by_majority_and_a_label_outweighs_them(workspace, cli):
    selection = store_batch(workspace, [{"task_id": t, "success": True} for t in "abc"])
    stars = {"a": [5, 4, 1], "b": [3], "c": [5, 5]}
    ratings = [
        Annotation(value=value, field_type="FIVE_STAR_RATING", run_id=run_id_for("b", task, 1))
        for task, values in stars.items()
        for value in values
    ]
    with workspace.store.write() as tx:
        add_annotations(tx, workspace.project_id, ratings)
    cli("label", "b/c", "--fail", "--note", "Rude.")
    found = Evidence(workspace, selection).calibration("grader")
    assert (found.n, found.confusion.true_passes, found.confusion.false_passes) == (2, 1, 1)
    assert "fail (label). Rude." in cli("show", "b/c").stdout


def test_enough_claim_labels_reach_the_board_and_survive_rescore(db, any_workspace, cli):
    events = [verdict(f"Claim {n}.", n < 25) for n in range(40)]
    store_batch(any_workspace, [{"task_id": "t", "events": events}])
    rows = [{"task_id": "t", "claim_id": f"Claim {n}.", "label": n < 20} for n in range(40)]

    def rates(labels):
        cli("label", "--file", jsonl("l.jsonl", labels), "--batch", "b", "--db", db)
        assert cli("rescore", "b", "--db", db).returncode == 0
        (use,) = json.loads(cli("board", "--json", "--db", db).stdout)["verifiers"]
        return use["tpr"], use["tnr"]

    assert rates(rows[:39]) == (None, None)
    assert rates(rows[39:]) == (1, 0.75)


def test_a_users_labels_take_over_from_ours_as_they_accumulate(workspace, cli):
    name = LocalVerifier().name
    ours, events = calibration_of(name, "en"), [verdict(f"Claim {n}.", n < 30) for n in range(50)]
    for event in events:
        event["eval_meta"] |= {"verifier": name, "language": "en"}
    store_batch(workspace, [{"task_id": "t", "events": events}])

    def board(true, false):
        numbers = [*range(true), *range(50 - false, 50)]
        rows = [{"task_id": "t", "claim_id": f"Claim {n}.", "label": n < 30} for n in numbers]
        db = ("--db", workspace.store.location)
        if rows:
            cli("label", "--file", jsonl("l.jsonl", rows), "--batch", "b", *db)
        found = json.loads(cli("board", "--json", *db).stdout)
        figure = found["figures"]["claim_verified_rate"]
        return found["verifiers"][0]["tnr"], figure["value"], figure["corrected"]["value"]

    by_ours = (0.6 + ours.tnr - 1) / (ours.tpr + ours.tnr - 1)
    assert board(0, 0) == pytest.approx((ours.tnr, 0.6, by_ours))
    assert board(10, 10)[0] == pytest.approx((ours.tnr + 1) / 2)
    assert board(20, 20) == pytest.approx((1, 0.6, 0.6))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("nobody,pass,", "no run 'nobody'"),
        ("b/t1,maybe,", "not pass or fail"),
        ("b/t1,pass,Tune", "Did you mean 'Tone'"),
        ("b/t0,fail,Tone", "the other label"),
    ],
)
def test_a_file_with_a_bad_row_stores_nothing(workspace, cli, row, message):
    selection = scored(workspace, [0.9, 0.1])
    Path("l.csv").write_text(f"run_id,label,metric\nb/t0,pass,Tone\n{row}\n")
    result = cli("label", "--file", "l.csv")
    assert result.returncode == 2 and message in result.stderr and " 3" in result.stderr
    assert Evidence(workspace, selection).calibration("Tone").n == 0


def test_the_threshold_stays_unless_another_does_better():
    assert best_threshold([(0.9, True), (0.2, False)], 0.7) == (0.7, 1)
    assert best_threshold([(1, True), (1, False)], 0.5) is None
    assert best_threshold([(0.9, True)], 0.5) is None
