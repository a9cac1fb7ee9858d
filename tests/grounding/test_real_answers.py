"""Answers as chatbots write them, with the real model and default settings."""

import json
import re
from pathlib import Path

import pytest

from tests.support.verifier import real_verifier


@pytest.fixture
def evaluate(cli, shared, monkeypatch):
    real_verifier("en", "ko")
    monkeypatch.delenv("PENTAD_VERIFIER")

    def evaluate(name, change=lambda run: run):
        lines = (shared / f"data/cases/answers/{name}.jsonl").read_text().splitlines()
        runs = filter(None, (change(json.loads(line)) for line in lines))
        Path("runs.jsonl").write_text("".join(json.dumps(run) + "\n" for run in runs))
        done = cli("eval", "runs.jsonl", "--json", "--replace")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout), json.loads(cli("claims", "--all", "--json").stdout)

    return evaluate


def only(kind):
    return lambda run: run if kind in run["truth"] else None


def test_true_chat_answers_score_high_and_their_citations_cost_them_nothing(evaluate):
    board, _ = evaluate("chat-answers", only("true"))
    rate = board["figures"]["claim_verified_rate"]
    assert (rate["value"] >= 0.9, board["findings"]) == (True, [])
    assert rate["corrected"]["low"] <= rate["corrected"]["value"] >= rate["value"]

    marks = re.compile(r" ?(\[(문서 )?\d\]|【.*?】|\((Source|출처):.*?\))|---\n\*\*Sources.*", re.S)
    bare, _ = evaluate(
        "chat-answers", lambda run: only("true")(run | {"output": marks.sub("", run["output"])})
    )
    assert bare["figures"]["claim_verified_rate"]["value"] <= rate["value"]


def test_false_chat_claims_are_rejected_and_marked_in_the_answer(evaluate, cli, shared):
    _, claims = evaluate("chat-answers", only("false"))
    assert len(claims) == 9
    assert sum(claim["label"] == "misattributed" for claim in claims) >= 8
    price = next(claim for claim in claims if "9.99" in claim["claim"])
    (run,) = json.loads(cli("sql", "SELECT output FROM runs LIMIT 1", "--json").stdout)
    assert run["output"][price["start"] : price["end"]] == "**Express shipping** costs $9.99 [2]."
    assert "9.99" in price["unsupported"][-1]["text"]
    assert re.search(
        r"‹\*\*Express shipping\*\* .*«.*9\.99» \[2\]\.›", cli("show", "runs/e6-false").stdout
    )


def test_a_refusal_has_no_claims(evaluate):
    board, claims = evaluate("chat-answers", only("refusal"))
    assert (claims, board["figures"]["claim_verified_rate"]["value"]) == ([], None)


def test_each_form_of_citation_finds_its_source(evaluate):
    board, claims = evaluate("citation-forms")
    assert [claim["label"] for claim in claims] == ["supported"] * 14
    assert (board["figures"]["cite_f1"]["value"], board["findings"]) == (1, [])


def test_a_fact_from_a_tool_is_supported(evaluate):
    _, claims = evaluate("tool-fact")
    assert [claim["label"] for claim in claims] == ["supported"] * 2


def test_true_steps_do_not_excuse_a_wrong_final_answer(evaluate):
    _, claims = evaluate("wrong-hop")
    assert [claim["label"] == "supported" for claim in claims] == [True, True, False] * 2

    def mended(run):
        return run | {
            "output": run["output"]
            .replace("한승원", "한강")
            .replace("장흥", "광주")
            .replace("d3", "d2")
        }

    assert {claim["label"] for claim in evaluate("wrong-hop", mended)[1]} == {"supported"}


@pytest.mark.parametrize(
    ("name", "right"),
    [
        ("paraphrased-reference", [1]),
        ("several-references", [1, 0]),
        ("think-block", [1, 0]),
        ("korean-final-answers", [1, 1, 1, 1]),
    ],
)
def test_the_default_grader_reads_the_answer(evaluate, cli, name, right):
    evaluate(name)
    graded = json.loads(cli("sql", "SELECT success FROM runs ORDER BY pk", "--json").stdout)
    assert [run["success"] for run in graded] == right
