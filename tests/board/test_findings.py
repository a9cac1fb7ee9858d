from dataclasses import replace

import pytest

from pentad.board.build import build_board
from pentad.figures.figure import find_figure
from pentad.ingest.record import prepare, record
from pentad.judges.entailment.calibration import calibration_of
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.model.settings import FindingMargins
from tests.support.boards import attempts, board_of, called, said, verdict

SOURCES = [{"id": "d1", "text": "Mina lives in Daegu."}, {"id": "d2", "text": "Daegu is inland."}]
CITED = {
    "output": "Daegu is inland [d1][d2].\nFINAL ANSWER: no",
    "expected": "no",
    "sources": SOURCES,
    "gold_source_ids": ["d1", "d2"],
}


def findings(board):
    return {finding.code: finding for finding in board.findings}


def test_an_answer_that_differs_only_in_spaces_shows_a_brittle_grader(workspace):
    rows = [{"output": output, "expected": "a+b"} for output in ("a+b", "a+b", "a + b", "a+b")]
    board = board_of(workspace, rows)
    (finding,) = board.findings
    assert finding.code == "brittle_grader" and "0.75, but 1.00" in finding.message
    assert finding.run_ids == board.runs.behind(find_figure("pass_at_1")) == [board.runs.run_ids[2]]
    assert board.figures["false_negative_count"].value == 1


@pytest.mark.parametrize(("blocked", "fires"), [(8, True), (2, True), (1, False)])
def test_a_quarter_of_searches_blocked_is_hollow(workspace, blocked, fires):
    pages = ["403 Forbidden: access denied"] * blocked + ["Daegu is inland."] * (8 - blocked)
    board = board_of(workspace, [{"events": called("web_search", page)} for page in pages])
    assert ("hollow_search" in findings(board)) == fires
    assert board.figures["grounded_pct"].value == 1 - blocked / 8


@pytest.mark.parametrize(
    ("words", "fires"), [(["APPROVE"] * 3, True), (["APPROVE", "I cannot APPROVE this"], False)]
)
def test_approving_over_half_of_the_wrong_answers_is_a_rubber_stamp(workspace, words, fires):
    rows = [
        {"output": "5", "expected": "4", "events": [said("solver", "5"), said("critic", word)]}
        for word in words
    ]
    board = board_of(workspace, rows)
    assert ("rubber_stamp_critic" in findings(board)) == fires
    assert board.figures["wrong_approved_rate"].value == (1 if fires else 0.5)
    assert board.figures["examiner_tnr"].value == (0 if fires else 0.5)


def test_flaky_tasks_fire_at_exactly_their_margin_which_is_a_setting(workspace):
    board = board_of(workspace, attempts(*["10"] * 3, *["11"] * 4, *["00"] * 13))
    finding = findings(board)["flaky_tasks"]
    assert finding.task_ids == ["t0", "t1", "t2"] and len(finding.run_ids) == 3
    assert "0.35" in finding.message and "0.20" in finding.message
    lenient = replace(workspace.settings, findings=FindingMargins(flaky_tasks=0.2))
    board = build_board(workspace.store, board.selection, lenient)
    assert board.findings == [] and board.flaky_tasks == ["t0", "t1", "t2"]


def test_citations_that_nothing_checked_are_unverified(workspace):
    board = board_of(workspace, [CITED])
    assert list(findings(board)) == ["unverified_citations"]
    assert (board.figures["cite_f1"].value, board.figures["citation_f1_entailment"].value) == (
        1,
        None,
    )


def test_right_answers_whose_sources_do_not_say_so_are_misattributed(workspace):
    rows = [CITED | {"events": [verdict("Daegu is inland.", ok)]} for ok in (True, False) * 2]
    board = board_of(workspace, rows)
    assert board.figures["pass_at_1"].value == 1
    assert board.figures["claim_verified_rate"].value == 0.5
    assert len(findings(board)["misattributed_claims"].run_ids) == 2
    assert "unverified_citations" not in findings(board)


def checked_by(workspace, verifier, f1, confident_f1):
    """A board of one run whose overlap F1 is 1, with the facts that a verifier would leave."""
    ready = prepare(Run(run_id="r", output="x"), workspace.settings)
    facts = ready.derived.facts
    facts.sources_present, facts.cite_f1, facts.n_claims, facts.n_supported = True, 1.0, 1, 1
    facts.citation_f1_entailment, facts.citation_f1_confident = f1, confident_f1
    ready.derived.verifier, ready.derived.language = verifier, "en"
    with workspace.store.write() as tx:
        record(tx, workspace, [ready])
    return build_board(workspace.store, Selection(production=True), workspace.settings)


def test_an_idle_citation_is_illusory_and_the_verifier_is_named(workspace):
    board = checked_by(workspace, "local", 2 / 3, 2 / 3)
    assert "1.00 by overlap, but F1 is 0.67" in findings(board)["illusory_citations"].message
    (use,) = board.to_json()["figures"]["citation_f1_entailment"]["verifiers"]
    shipped = calibration_of("local", "en")
    assert use["verifier"] == "local"
    assert (use["tpr"], use["tnr"]) == pytest.approx((shipped.tpr, shipped.tnr))


@pytest.mark.parametrize(
    ("verifier", "confident_f1", "fires"),
    [("local", 1.0, False), ("local", 0.84, False), ("reported", 0.84, True)],
)
def test_a_gap_that_the_verifiers_own_mistakes_explain_is_no_finding(
    workspace, verifier, confident_f1, fires
):
    board = checked_by(workspace, verifier, 0.5, confident_f1)
    assert ("illusory_citations" in findings(board)) == fires
