"""From a run to its verdicts and facts, with a verifier whose answers are known."""

import asyncio
import json

import pytest

from pentad.metrics.grounding.brief import MOST_TESTED_CITATIONS, brief_of
from pentad.metrics.grounding.facts import add_citation_facts
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.metrics.registry import find_metric, run_metric
from pentad.model.case import Case, case_from_run
from pentad.model.facts import Derived, RunFacts
from pentad.model.run import Claim, Run, Source, Span, ToolCall, Verdict
from pentad.model.score import Failed, Skipped
from pentad.model.settings import Settings
from pentad.verification.examiner import Examiner
from tests.support.word_verifier import WordVerifier

SOURCES = [Source("d1", "Tea is hot."), Source("d2", "Ice is cold."), Source("d3", "Rye is brown.")]


def answer(output, **fields):
    return Run(output=output, **{"sources": SOURCES} | fields)


def examined(run, verifier=None):
    brief = brief_of(run, Settings())
    return asyncio.run(Examiner(verifier or WordVerifier()).examined(run, brief)) if brief else run


def derived(run):
    result = Derived(RunFacts())
    add_citation_facts(run, Settings(), result)
    return result


def facts(run, verifier=None):
    return derived(examined(run, verifier)).facts


def entailment(facts):
    return (
        facts.citation_recall_entailment,
        facts.citation_precision_entailment,
        facts.citation_f1_entailment,
    )


def labels(run):
    return [verdict.label for verdict in claim_verdicts(examined(run))]


def search(result, name="web_search", **fields):
    text = result if isinstance(result, str) else json.dumps(result)
    return Span(kind="tool", tool_name=name, tool_result=text, **fields)


# Where ALCE's result looks unintended, this is ours, worked by hand.
DEPARTURES = {
    "out of range beside a good sentence": (0.5, 0.5, 0.5),
    "only the first three count": (1.0, 0.25, 0.4),
    "comma list reads only the first": (1.0, 0.5, 2 / 3),
    "zero wraps to the last document": (0.0, 0.0, 0.0),
    "citation after the full stop": (1.0, 1.0, 1.0),
    "empty output": (None, None, None),
}


def test_the_arithmetic_agrees_with_alce(shared):
    oracle = json.loads((shared / "data/oracles/citation_scores.json").read_text())
    sources = [Source(str(n), d["text"], d["title"]) for n, d in enumerate(oracle["docs"], start=1)]
    assert {case["tag"] for case in oracle["cases"] if case.get("quirk")} == DEPARTURES.keys()
    for case in oracle["cases"]:
        expected = tuple(case["expected"][name] for name in ("recall", "precision", "f1"))
        found = entailment(facts(Run(output=case["output"], sources=sources)))
        assert found == pytest.approx(DEPARTURES.get(case["tag"], expected)), case["tag"]


@pytest.mark.parametrize(
    ("output", "scores"),
    [
        ("Tea is hot [d1][d2].", (1, 1, 1)),
        ("Tea is hot [D1][1][d3][d9].", (1 / 3, 1 / 2, 0.4)),
        ("Tea is hot.", (0, 0, 0)),
        (None, (0, 0, 0)),
    ],
)
def test_overlap_with_the_gold_ids(output, scores):
    found = derived(answer(output, gold_source_ids=["d1", "d2"])).facts
    assert (found.cite_precision, found.cite_recall, found.cite_f1) == pytest.approx(scores)
    assert (found.n_claims, found.citation_f1_entailment) == (None, None)


def test_overlap_needs_no_source_text_and_is_unknown_without_gold_ids():
    assert derived(Run(output="So.\nSOURCES: a, b", gold_source_ids=["A", "B"])).facts.cite_f1 == 1
    found = derived(Run(output="See https://a.org/x and https://b.org.")).facts
    assert (found.sources_present, found.report_sources, found.cite_f1) == (True, 2, None)
    assert not found.has_sources


def test_every_label():
    run = answer("Tea is hot [d1]. Ice is cold [d1]. Rye is brown.\n\nTea is cold [d1][d9].")
    assert labels(run) == ["supported", "misattributed", "supported", "fabricated_source"]
    assert [v.hallucination for v in claim_verdicts(examined(run))] == [False, None, False, True]
    found = facts(run)
    assert (found.n_claims, found.n_supported, found.n_misattributed) == (4, 2, 1)
    assert entailment(found) == (0.25, 0.25, 0.25)
    assert labels(answer("Tea is hot. Tea is green.")) == ["supported", "unsupported"]


def test_an_answer_that_cites_nothing_has_citation_figures_only_with_gold_ids():
    assert entailment(facts(answer("Tea is hot."))) == (None, None, None)
    assert entailment(facts(answer("Tea is hot.", gold_source_ids=["d1"]))) == (0, 0, 0)


def test_a_listed_source_carries_weight_if_it_does_for_any_claim():
    assert entailment(facts(answer("Tea is hot. Ice is cold.\nSOURCES: d1, d2"))) == (1, 1, 1)
    three = facts(answer("Tea is hot. Ice is cold.\nSOURCES: d1, d2, d3"))
    assert entailment(three) == pytest.approx((1, 2 / 3, 0.8))
    repeated = answer("Tea is hot [d1]. Ice is cold [d2].\nSOURCES: d1, d2")
    assert entailment(facts(repeated)) == (1, 1, 1)


def test_rejections_too_close_to_call_lower_the_figure_and_not_the_confident_one():
    run = answer("Tea is hot [d1][d2]. Ice is cold [d3].")
    unsure, sure = facts(run, WordVerifier(confident=False)), facts(run)
    assert unsure.citation_f1_entailment == sure.citation_f1_confident == pytest.approx(0.4)
    assert unsure.citation_f1_confident == 1
    assert (unsure.n_confidently_misattributed, sure.n_confidently_misattributed) == (0, 1)


def test_repeats_cannot_inflate_the_rate_and_each_pair_is_paid_once():
    verifier = WordVerifier()
    found = facts(answer("Tea is hot [d1]. " * 5 + "Tea is cold [d1][d2]."), verifier)
    assert (found.n_claims, found.duplicate_claims) == (2, 4)
    assert len(verifier.asked) == len(set(verifier.asked)) == 4
    assert (found.verify_cost_usd, found.verify_latency_ms) == (pytest.approx(0.04), 8)


def test_pairs_grow_with_the_claims_and_not_with_the_square_of_their_citations():
    sources = [Source(f"d{n}", f"Gate {n} is open.") for n in range(1, 201)]
    listed = ", ".join(source.id for source in sources)
    verifier = WordVerifier()
    found = facts(Run(output=f"Gate 150 is open.\nSOURCES: {listed}", sources=sources), verifier)
    assert len(verifier.asked) == 1 + MOST_TESTED_CITATIONS
    assert found.citation_precision_entailment == 1 / 200


def test_claims_that_come_with_a_run_are_not_split():
    given = [Claim("a", "Tea is hot. Ice is cold.", ["d1", "d2"]), Claim("b", "Rye", ["d3"])]
    verdicts = claim_verdicts(examined(answer("Something else is said.", claims=given)))
    assert [(v.claim_id, v.claim_text, v.supported) for v in verdicts] == [
        (claim.claim_id, claim.claim_text, True) for claim in given
    ]


def test_verdicts_that_come_with_a_run_count_as_they_are_and_as_confident():
    verdicts = [
        Verdict(supported=True, cited_ids=["d1"], cost_usd=0.5, verify_latency_ms=10),
        Verdict(supported=False, confidence=0.49, cited_ids=["d2"], cost_usd=0.25),
        Verdict(ok=True),  # on the whole answer
    ]
    result = derived(answer("So.", spans=[Span(kind="verdict", eval_meta=v) for v in verdicts]))
    found = result.facts
    assert (found.n_claims, found.n_supported, found.n_confidently_misattributed) == (2, 1, 1)
    assert (found.citation_f1_confident, found.verify_cost_usd) == (0.5, 0.75)
    assert (found.n_timed_verdicts, result.verifier) == (1, "reported")


@pytest.mark.parametrize(
    "span",
    [
        search([{"url": "https://a.org/tea", "snippet": "Tea is hot."}]),
        search(
            {"id": "request-1", "results": [{"link": "https://a.org/tea/", "text": "Tea is hot."}]}
        ),
        search(str([{"page_content": "Tea is hot.", "metadata": {"source": "https://a.org/tea"}}])),
        search("Tea\nhttps://a.org/tea\nTea is hot.\n\nIce\nhttps://a.org/ice\nIce is cold."),
        search("Tea is hot.", name="open_page", tool_args={"url": "https://a.org/tea"}),
        Span(kind="retriever", documents=[Source("k", "Tea is hot.", url="https://a.org/tea")]),
    ],
)
def test_search_results_are_sources_where_the_answer_cites(span):
    output = (
        "Tea is hot (https://a.org/tea). Ice is cold (https://a.org/tea). Rye is (https://b.org)."
    )
    run = Run(output=output, spans=[span])
    assert derived(run).facts.has_sources
    assert labels(run) == ["supported", "misattributed", "fabricated_source"]


@pytest.mark.parametrize(
    "fields",
    [
        {"spans": [search([{"id": "d1", "text": "Order A17 has shipped."}])]},
        {"spans": [search({"order": "A17", "status": "has shipped"}, name="get_order")]},
        {"spans": [search("has shipped", name="status", tool_args={"order": "A17"})]},
        {"tools_called": [ToolCall("get", output="Order A17 has shipped.")]},
    ],
)
def test_a_tools_result_is_evidence_and_starts_a_check(fields):
    run = Run(output="Order A17 has shipped. Order A17 is lost.", **fields)
    assert derived(run).facts.has_sources
    assert labels(run) == ["supported", "unsupported"]


def test_what_it_was_told_supports_a_claim_but_starts_no_check():
    told = {
        "input": "I live in Busan. Is rye free?",
        "spans": [Span(kind="message", agent_role="system", content="Returns are easy.")],
    }
    output = "I live in Busan. Returns are easy. Rye is free."
    assert labels(answer(output, **told)) == ["supported", "supported", "unsupported"]
    assert labels(Run(output=output, **told)) == []
    assert not derived(Run(output=output, **told)).facts.has_sources


def test_a_query_is_not_held_against_the_tools_that_it_was_made_with():
    spans = [search("CREATE TABLE tea (name TEXT)", name="schema")]
    assert (
        labels(Run(output="SELECT name FROM tea WHERE it is hot", grader="sql", spans=spans)) == []
    )


def test_a_missing_mark_counts_in_recall_alone():
    found = facts(answer("Tea is hot [d1]. Ice is cold."))
    assert (found.n_supported, found.n_misattributed, found.citation_f1_confident) == (2, 0, 1)
    assert entailment(found)[:2] == (0.5, 1)


def test_a_closing_mark_that_is_right_for_its_own_sentence_is_not_wrong_for_the_others():
    assert labels(answer("Tea is hot. Ice is cold [d2].")) == ["supported"] * 2
    assert entailment(facts(answer("Tea is hot. Ice is cold [d2].")))[:2] == (0.5, 1)
    assert entailment(facts(answer("Cold is ice. Ice is cold [d2]."))) == (1, 1, 1)
    assert labels(answer("Tea is hot. Ice is cold [d3].")) == ["misattributed"] * 2


def test_a_final_answer_needs_no_mark_and_is_not_excused_by_its_steps():
    run = answer("Tea is hot [d1].\nFINAL ANSWER: green", input="What is tea?")
    assert labels(run) == ["supported", "unsupported"]
    assert entailment(facts(run)) == (1, 1, 1)


def test_a_citation_is_invented_only_where_the_run_shows_what_it_had():
    assert labels(Run(output="Tea is hot [1].", spans=[search([])])) == ["fabricated_source"]
    assert labels(Run(output="Tea is hot [1].", spans=[search("Tea is hot.")])) == ["supported"]
    assert labels(Run(output="Tea is hot [1].")) == []


def test_an_address_quoted_from_a_source_is_no_citation():
    text = "Passwords are reset at https://a.org/reset."
    run = Run(output=text, sources=[Source("1", text)])
    assert labels(run) == ["supported"]
    assert derived(run).facts.sources_present is False


def score(name, case, verifier):
    return asyncio.run(run_metric(find_metric(name), case, verifier=verifier))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("Citation Recall", 1 / 3),
        ("Citation Precision", 1 / 3),
        ("Citation F1", 1 / 3),
        ("Claim Verified Rate", 2 / 3),
        ("Attribution", 2 / 3),
        ("Distinct Claims", 3 / 4),
    ],
)
def test_the_figures_as_metrics_of_a_run_or_a_span(name, value):
    output = "Tea is hot [1][2]. Ice is cold [3]. Rye is brown. Rye is brown."
    span = Case(target="span", output=output, retrieval_context=[s.text for s in SOURCES])
    for case in (case_from_run(answer(output)), span):
        assert score(name, case, WordVerifier()).value == pytest.approx(value)


def test_a_metric_reuses_the_verdicts_of_its_verifier():
    verifier = WordVerifier()
    case = case_from_run(examined(answer("Tea is hot [d1][d2].")))
    assert score("Citation Precision", case, verifier).value == 0.5
    assert verifier.asked == []


def test_nothing_checked_is_never_a_score():
    for run in (answer("I don't know."), Run(output="Tea is hot [1]."), answer("Tea is hot.")):
        assert isinstance(score("Citation F1", case_from_run(run), WordVerifier()), Skipped)
    assert isinstance(score("Citation F1", case_from_run(answer("Tea is hot [1].")), None), Failed)


SAID = 'The "Skerry" ferry leaves at noon.\nIt is red.'


@pytest.mark.parametrize("listed", [False, True])
@pytest.mark.parametrize(
    ("arguments", "result", "is_evidence"),
    [
        ({"text": SAID}, SAID, False),
        ({"reply": {"text": SAID}}, json.dumps({"status": "sent", "text": SAID}), False),
        ({"text": SAID}, f"Answer recorded: {SAID}", False),
        ({"text": SAID}, str({"text": SAID}), False),
        ({"query": "Skerry"}, SAID, True),
        ({"claim": SAID}, f"{SAID} So says the harbour's timetable for May.", True),
    ],
)
def test_a_tool_that_echoes_the_answer_is_no_evidence(arguments, result, is_evidence, listed):
    run = Run(output=SAID)
    if listed:
        run.tools_called = [ToolCall(name="deliver", input_parameters=arguments, output=result)]
    else:
        run.spans = [
            Span(kind="tool", tool_name="deliver", tool_args=arguments, tool_result=result)
        ]
    assert (brief_of(run, Settings()) is not None) is is_evidence


def test_a_tool_that_chooses_among_its_arguments_is_evidence():
    call = ToolCall(name="larger", input_parameters={"a": "Oslo", "b": "Rome"}, output="Rome")
    assert brief_of(Run(output="Rome", tools_called=[call]), Settings()).background
