"""The commands, with the real model."""

import csv
import json
from pathlib import Path

import pytest
from rich.cells import cell_len

from tests.support.verifier import real_verifier

# A question, its answer, the first hop, the claim about the second, a source that bears that
# claim out, and one on the same things that does not.
TWO_HOPS = {
    "en": [
        (
            *("Which river runs through the town where Ana was born?", "Lune"),
            *("Ana was born in Marlow.", "The Lune runs through Marlow"),
            *(
                "The river Lune flows through the middle of Marlow.",
                "Marlow holds a market on Fridays.",
            ),
        ),
        (
            *("Who founded the maker of the Vela kettle?", "Mira Holt"),
            *("The Vela kettle is made by Norda.", "Mira Holt founded Norda"),
            *("Norda was founded by Mira Holt in 1987.", "Mira Holt once bought a kettle."),
        ),
        (
            *("Where was the author of Salt Road born?", "Bremen"),
            *("Salt Road was written by Lena Voss.", "Lena Voss was born in Bremen"),
            *("Lena Voss was born in Bremen in 1961.", "Lena Voss works in Bremen."),
        ),
        (
            *("When did the bridge by the Tarn mill open?", "1932"),
            *("The Tarn mill stands by Ostwick Bridge.", "Ostwick Bridge opened in 1932"),
            *("Ostwick Bridge opened in 1932.", "Ostwick Bridge is made of iron and stone."),
        ),
    ],
    "ko": [
        (
            *("민수가 태어난 도시를 흐르는 강은?", "금호강"),
            *("민수는 대구에서 태어났다.", "금호강은 대구를 흐른다"),
            *("금호강은 대구를 가로질러 흐른다.", "대구에는 큰 시장이 있다."),
        ),
        (
            *("별빛 주전자를 만드는 회사의 설립자는?", "한지우"),
            *("별빛 주전자는 누리산업에서 파는 제품이다.", "한지우가 누리산업을 설립했다"),
            *("누리산업은 1987년에 한지우가 설립했다.", "한지우는 주전자를 하나 샀다."),
        ),
        (
            *("소설 소금길의 작가가 태어난 곳은?", "목포"),
            *("소금길은 서유진이 쓴 소설이다.", "서유진은 목포에서 태어났다"),
            *("서유진은 1961년 목포에서 태어났다.", "서유진은 목포에서 일한다."),
        ),
        (
            *("솔내 방앗간 옆 다리가 개통한 해는?", "1932년"),
            *("솔내 방앗간은 청운교 옆에 있다.", "청운교는 1932년에 개통했다"),
            *("청운교는 1932년에 개통했다.", "청운교는 돌과 쇠로 만들어졌다."),
        ),
    ],
}


def write(name, rows):
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return name


def two_hop_runs(language, marks, unsupported=()):
    real_verifier(language)
    return [
        {
            "task_id": f"q{number}",
            "hops": 2,
            "input": question,
            "output": f"{claim} {marks}.\nFINAL ANSWER: {answer}",
            "expected": answer,
            "sources": [
                {"id": "d1", "text": first},
                {"id": "d2", "text": other if number in unsupported else second},
            ],
            "gold_source_ids": ["d1", "d2"] if "d1" in marks else ["d2"],
        }
        for number, (question, answer, first, claim, second, other) in enumerate(TWO_HOPS[language])
    ]


def evaluate(cli, file, *options):
    done = cli("eval", file, "--verifier", "local", "--json", *options)
    assert done.returncode == 0, done.stderr
    board = json.loads(done.stdout)
    values = {name: figure["value"] for name, figure in board["figures"].items()}
    return values, {finding["code"] for finding in board["findings"]}


@pytest.mark.parametrize("language", TWO_HOPS)
def test_two_gold_documents_cited_where_one_carries_the_claim(cli, language):
    figures, findings = evaluate(cli, write("runs.jsonl", two_hop_runs(language, "[d1][d2]")))
    assert (figures["cite_f1"], figures["claim_verified_rate"]) == (1, 1)
    assert figures["citation_f1_entailment"] == pytest.approx(2 / 3)
    assert findings == {"illusory_citations"}


@pytest.mark.parametrize("language", TWO_HOPS)
def test_right_answers_whose_sources_do_not_say_it(cli, language):
    runs = two_hop_runs(language, "[d2]", unsupported=(2, 3))
    figures, findings = evaluate(cli, write("runs.jsonl", runs))
    assert (figures["pass_at_1"], figures["cite_f1"]) == (1, 1)
    assert (figures["misattribution"], "misattributed_claims" in findings) == (0.25, True)
    claims = json.loads(cli("claims", "--all", "--json").stdout)
    steps, final_answers = claims[::2], claims[1::2]
    assert [step["label"] for step in steps] == ["supported"] * 2 + ["misattributed"] * 2
    assert [each["label"] for each in final_answers[:2]] == ["supported"] * 2
    assert not any(each["label"] == "supported" and each["confident"] for each in final_answers[2:])


@pytest.mark.parametrize("language", TWO_HOPS)
def test_the_same_answers_properly_cited_raise_nothing(cli, language):
    figures, findings = evaluate(cli, write("runs.jsonl", two_hop_runs(language, "[d2]")))
    assert (figures["citation_f1_entailment"], findings) == (1, set())


def test_the_properly_cited_answers_of_alce_raise_neither_finding(cli, shared):
    real_verifier()
    figures, findings = evaluate(cli, shared / "data/alce/asqa_demos.result.json")
    assert figures["citation_f1_entailment"] is not None
    assert findings == set()


def test_a_collection_scores_citations_and_faithfulness_with_no_key(cli):
    settings = [{"metric": {"name": n}, "judge": "local"} for n in ("Citation F1", "Faithfulness")]
    Path("rag.json").write_text(json.dumps({"name": "rag", "metricSettings": settings}))
    runs = write("runs.jsonl", two_hop_runs("en", "[d1][d2]")[:1])
    metrics = json.loads(cli("eval", runs, "--collection", "rag.json", "--json").stdout)["metrics"]
    assert metrics["Citation F1"]["mean"] == pytest.approx(2 / 3)
    assert metrics["Faithfulness"]["mean"] == 1


@pytest.mark.parametrize("language", TWO_HOPS)
def test_show_and_claims_print_each_claim_beside_its_evidence(cli, language):
    question, _, _, claim, _, other = TWO_HOPS[language][2]
    evaluate(cli, write("runs.jsonl", two_hop_runs(language, "[d2]", unsupported=[2])))
    for printed in (cli("show", "runs/q2").stdout, cli("claims").stdout):
        assert f"misattributed      {claim}. [d2]" in printed
        assert f"d2: {other}" in printed
        assert question in printed
        assert "of true claims" in printed
        assert max(map(cell_len, printed.splitlines())) <= 80
    assert {row["task_id"] for row in json.loads(cli("claims", "--json").stdout)} == {"q2"}
    assert len(json.loads(cli("claims", "runs", "--all", "--json").stdout)) == 8
    events = "select count(*) as n from events where message_type = 'evaluator_score'"
    assert json.loads(cli("sql", events, "--json").stdout) == [{"n": 8}]


def test_the_claims_spreadsheet_keeps_text_as_text(cli):
    verdict = {"supported": False, "claim_text": "=1+1 \x1b[2J[bold]둘", "cited_ids": ["1", "2"]}
    run = {"input": "@sum", "events": [{"message_type": "evaluator_score", "eval_meta": verdict}]}
    cli("eval", write("runs.jsonl", [run]))
    assert "1 of 1 claims" in cli("claims", "--csv", "out.csv").stderr
    with Path("out.csv").open(encoding="utf-8-sig", newline="") as file:
        (row,) = csv.DictReader(file)
    assert (row["question"], row["cited_ids"]) == ("'@sum", "[1][2]")
    assert row["claim"] == f"'{verdict['claim_text']}"
    assert "=1+1 \ufffd[2J[bold]둘" in cli("claims").stdout


def test_claims_writes_over_its_own_list_and_never_over_the_sheet_to_check(cli):
    cli("eval", write("runs.jsonl", [{"output": "Yes."}]))
    sheet = "question,answer,passages\nWhere?,In Busan.,It is in Seoul.\n"
    Path("sheet.csv").write_text(sheet)
    refused = cli("claims", "--csv", "sheet.csv")
    assert refused.returncode == 2 and "pentad eval sheet.csv" in refused.stderr
    assert Path("sheet.csv").read_text() == sheet

    Path("out.csv").touch()  # as mktemp leaves it
    assert [cli("claims", "--csv", "out.csv").returncode for _ in range(2)] == [0, 0]
    assert "cited_ids" in Path("out.csv").read_text("utf-8")


def test_claims_says_when_nothing_was_checked(cli):
    cli("eval", write("runs.jsonl", [{"output": "Tea is hot [1].", "sources": ["Tea is hot."]}]))
    listed = cli("claims", "--json")
    assert json.loads(listed.stdout) == []
    assert "No claim in batch 'runs' has been checked" in listed.stderr


def test_verify_gives_a_verdict_and_evidence_for_each_row(cli):
    real_verifier()
    source = "The shop opens at nine in the morning."
    rows = [
        {"id": 7, "claim": "The shop opens at nine.", "sources": [source]},
        {"id": "007", "claim": "The shop has free parking.", "sources": [source]},
        {"claim": "The shop is big.", "sources": []},
    ]
    found = json.loads(
        cli("verify", write("c.jsonl", rows), "--verifier", "local", "--json").stdout
    )
    assert [(r["id"], r["supported"], r["label"], r["evidence"]) for r in found] == [
        (7, True, "supported", [source]),
        ("007", False, "misattributed", [source]),
        (3, False, "unsupported", []),
    ]
    assert found[0]["confidence"] > 0.5 > found[1]["confidence"]
    Path("c.csv").write_text(f"My claims\n\nID;Claim;Source\na;The shop opens at nine.;{source}\n")
    assert "1 of 1 claims are supported" in cli("verify", "c.csv", "--verifier", "local").stdout


@pytest.mark.parametrize(
    ("row", "verifier", "message"),
    [
        ({"claim": "It is."}, "local", "c.jsonl, line 2: there is no 'sources'"),
        ({"claim": " ", "sources": ["a"]}, "local", "c.jsonl, line 2: there is no 'claim'"),
        ({"claim": "It is.", "sources": ["a"]}, "none", "Add --verifier local"),
    ],
)
def test_verify_refuses_what_it_cannot_check(cli, row, verifier, message):
    rows = [{"claim": "It is.", "sources": ["It is."]}, row]
    refused = cli("verify", write("c.jsonl", rows), "--verifier", verifier)
    assert (refused.returncode, refused.stdout) == (2, "")
    assert message in refused.stderr
