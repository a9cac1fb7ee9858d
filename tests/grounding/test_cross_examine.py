"""Stored runs, with the fake judge or the real local model as their verifier."""

import asyncio
import math
from contextlib import nullcontext
from dataclasses import replace

import pytest

from pentad.board.build import build_board
from pentad.ingest.batch import ingest_batch
from pentad.judges.entailment.local import LocalVerifier, core_count
from pentad.judges.verifiers import TwoStages, model_family
from pentad.metrics.grounding.scores import claim_verdicts, entailment_scores
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.model.run import Located, Run, Source, Span, Verdict
from pentad.model.selection import Selection
from pentad.model.support import Pair
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import load_runs
from pentad.verification.cross_examine import SAMPLE_OF_A_LOG, cross_examine, examine_run
from pentad.verification.examiner import verifier_for
from tests.support.fake_judge import Answer
from tests.support.verifier import real_verifier
from tests.support.word_verifier import WordVerifier, rule_by_words

JUDGE = "openai:gpt-4o-mini"
BATCH = Selection(batch="b")


class Notices(Progress):
    def __init__(self):
        self.said = ""

    def say(self, message):
        self.said += message + "\n"


@pytest.fixture
def judge(fake_judge):
    fake_judge.respond = rule_by_words
    return fake_judge


def gate(number, **fields):
    sources = [Source("d1", f"Gate {number} is open."), Source("d2", "Ice is cold.")]
    return Run(**{"output": f"Gate {number} is open [d1].", "sources": sources} | fields)


def store(workspace, runs, batch="b"):
    ingest_batch(workspace, [Located(run, "here") for run in runs], batch)


def using(workspace, verifier):
    settings = replace(workspace.settings, verifier=verifier)
    return replace(workspace, settings=settings, progress=Notices())


def check(workspace, selection=BATCH, **options):
    return asyncio.run(cross_examine(workspace, selection, **options))


def stored(workspace, selection=BATCH):
    with workspace.store.read() as tx:
        return load_runs(tx, selection)


@pytest.fixture
def computed(monkeypatch):
    """The pairs that reach the real model."""
    real_verifier()
    pairs, original = [], LocalVerifier.check

    async def noted(self, some):
        pairs.extend(some)
        return await original(self, some)

    monkeypatch.setattr(LocalVerifier, "check", noted)
    return pairs


def test_verdicts_are_stored_once_with_their_evidence_and_cost(judge, any_workspace):
    workspace = using(any_workspace, JUDGE)
    store(workspace, [gate(1), gate(2, output="Gate 2 is shut [d1]."), Run(output="No sources.")])
    assert (check(workspace).runs, len(judge.calls)) == (2, 2)
    first = stored(workspace)
    assert (check(workspace).already, len(judge.calls), stored(workspace)) == (2, 2, first)
    right, wrong = (claim_verdicts(run)[0] for run in first[:2])
    assert (right.label, right.confidence, right.verifier) == ("supported", 0.9, JUDGE)
    assert (wrong.label, wrong.confidence) == ("misattributed", pytest.approx(0.1))
    assert right.evidence == [Source("d1", "Gate 1 is open.")]
    assert right.cost_usd > 0
    with workspace.store.read() as tx:
        facts = load_facts(tx, BATCH)
    assert list(facts["n_supported"][:2]) == [1, 0]
    assert facts["verify_cost_usd"][0] == right.cost_usd


def test_our_verdicts_are_not_the_runs_own_verifier_speaking(judge, workspace):
    store(workspace, [gate(1, expected="shut")])
    check(using(workspace, JUDGE))
    with workspace.store.read() as tx:
        facts = load_facts(tx, BATCH)
    assert (facts["n_claims"][0], facts["verify_absent_fail"][0]) == (1, 1)


def test_another_verifier_replaces_ours_and_never_those_that_came_with_a_run(judge, workspace):
    on_answer = Span(kind="verdict", seq=4, eval_meta=Verdict(ok=True))
    on_claim = Span(kind="verdict", eval_meta=Verdict(supported=False, cited_ids=["d1"]))
    store(workspace, [gate(1, spans=[on_answer]), gate(2, spans=[on_claim])])
    check(using(workspace, JUDGE))
    check(using(workspace, "openai:other"))
    ours, theirs = stored(workspace)
    assert [(s.seq, s.eval_meta.verifier) for s in ours.events] == [(4, None), (5, "openai:other")]
    assert theirs.spans == [on_claim]


def test_a_sample_is_the_same_tasks_in_every_batch_and_grows(judge, workspace):
    workspace = using(workspace, JUDGE)

    def sampled(batch, size):
        check(workspace, Selection(batch=batch), sample=size)
        runs = stored(workspace, Selection(batch=batch))
        return {run.task_id for run in runs if claim_verdicts(run)}

    store(workspace, [gate(n, task_id=str(n)) for n in range(20)], "a")
    store(workspace, [gate(n, task_id=str(n)) for n in reversed(range(20))], "b")
    four = sampled("a", 4)
    assert len(four) == 4
    assert four == sampled("a", 4) == sampled("b", 4) < sampled("a", 9)


def test_a_failing_judge_gives_no_verdict_and_a_rerun_takes_up_the_rest(judge, workspace):
    workspace = using(workspace, JUDGE)
    store(workspace, [gate(n) for n in range(4)])
    judge.respond = lambda call: Answer("?") if "Gate 2" in call.prompt else rule_by_words(call)
    assert check(workspace).left == 1
    assert "The claims of 1 run were not checked" in workspace.progress.said
    assert [len(run.events) for run in stored(workspace)] == [1, 1, 0, 1]
    judge.respond, before = rule_by_words, len(judge.calls)
    assert (check(workspace).runs, len(judge.calls) - before) == (1, 1)


def test_a_run_deleted_during_its_check_stays_deleted(judge, workspace):
    def delete_then_rule(call):
        with workspace.store.write() as tx:
            delete_runs(tx, BATCH)
        return rule_by_words(call)

    store(workspace, [gate(1)])
    judge.respond = delete_then_rule
    assert check(using(workspace, JUDGE)).runs == 0
    assert stored(workspace) == []


def test_a_long_check_is_announced_and_kinship_with_the_author_is_flagged(judge, workspace):
    workspace = using(workspace, JUDGE)
    store(workspace, [gate(n % 30, model_name="gpt-4.1" if n < 3 else "claude") for n in range(40)])
    check(workspace)
    assert "about 30 pairs of claim and source: roughly 6 seconds" in workspace.progress.said
    assert "same model family as the author of 3 runs" in workspace.progress.said
    assert len(judge.calls) == 30


def test_model_families():
    assert model_family("openai:o3-mini") == model_family("azure/gpt-4o") == "gpt"
    assert model_family("openai:ollama/qwen3") == "qwen"
    assert model_family("openai:house-model") is model_family(None) is None


def test_with_no_model_the_user_is_told_and_nothing_is_scored(workspace, tmp_path):
    workspace = using(workspace, f"local:{tmp_path}")
    store(workspace, [gate(1), gate(2)])
    assert check(workspace).left == 2
    assert "The other figures do not need the model" in workspace.progress.said
    assert not any(run.verdicts for run in stored(workspace))


def test_one_languages_missing_model_leaves_the_other_checked(workspace, monkeypatch, tmp_path):
    real_verifier()
    monkeypatch.setattr("pentad.judges.entailment.models.MULTILINGUAL", str(tmp_path))
    store(
        workspace,
        [gate(1, output="문이 열려 있다 [d1].", sources=[Source("d1", "문이 열렸다.")]), gate(2)],
    )
    assert check(using(workspace, "local")).left == 1
    assert [len(run.events) for run in stored(workspace)] == [0, 1]


def test_the_cost_of_a_judge_with_no_price_is_unknown(judge, workspace):
    store(workspace, [gate(1, output="Gate 1 is open [d1]. Ice is cold.")])
    check(using(workspace, "openai:house-model"))
    with workspace.store.read() as tx:
        facts = load_facts(tx, BATCH)
    assert facts["n_claims"][0] == 2
    assert math.isnan(facts["verify_cost_usd"][0])


@pytest.mark.parametrize("spec", ["locla", "local:", "local+", "local+nobody"])
def test_a_wrong_verifier_is_refused_with_the_right_forms(workspace, spec):
    with pytest.raises(InputError, match="local:HUB_NAME_OR_FOLDER"):
        verifier_for(workspace, spec)


def two_hops(judge, workspace, facts):
    def respond(call):
        return (
            {"sentences": [{"facts": facts}]} if "sentences" in call.data else rule_by_words(call)
        )

    judge.respond = respond
    sources = [Source("d1", "Ana works in Porto."), Source("d2", "The Douro crosses Porto.")]
    run = Run(output="The Douro crosses Porto, where Ana works [d1][d2].", sources=sources)
    return claim_verdicts(asyncio.run(examine_run(using(workspace, JUDGE), run)))


def test_a_judge_splits_hops_and_a_citation_counts_for_any_of_them(judge, workspace):
    hops = two_hops(judge, workspace, ["The Douro crosses Porto.", "Ana works in Porto."])
    assert [(v.claim_id, v.idle_ids) for v in hops] == [("c1.1", ["d1"]), ("c1.2", ["d2"])]
    assert entailment_scores(hops).f1 == 1


def test_a_split_that_says_something_else_is_not_used(judge, workspace):
    (claim,) = two_hops(judge, workspace, ["Tea is hot.", "Ice is cold."])
    assert claim.claim_text == "The Douro crosses Porto, where Ana works."


def test_a_judge_is_sent_the_sentences_that_matter_of_a_long_source(judge, workspace):
    source = "".join(f"Shelf {n} holds jars. " for n in range(6000)) + "The Douro is wide."
    (support,) = asyncio.run(
        verifier_for(workspace, JUDGE).check([Pair("Douro is wide", (source,))])
    )
    assert support.supported
    assert len(judge.calls[0].prompt) < 40_000


def test_a_second_stage_takes_only_what_the_first_is_unsure_of():
    second = WordVerifier()
    pairs = [Pair("Tea is hot", ("Tea is hot",)), Pair("Tea is cold", ("Tea is hot",))]
    answers = asyncio.run(TwoStages(WordVerifier(confident=False), second).check(pairs))
    assert second.asked == pairs[1:]
    assert [(a.confident, a.cost_usd) for a in answers] == [(True, 0.01), (True, 0.02)]


def test_the_model_computes_each_distinct_pair_once_across_runs_and_batches(
    computed, any_workspace
):
    workspace = using(any_workspace, "local")
    store(workspace, [gate(n % 2) for n in range(6)])
    store(workspace, [gate(1), gate(2)], "later")
    assert (check(workspace).claims, len(computed)) == (6, 2)
    assert (check(workspace, Selection(batch="later")).claims, len(computed)) == (2, 3)
    cached = claim_verdicts(stored(workspace, Selection(batch="later"))[0])
    assert cached == claim_verdicts(stored(workspace)[1])


def test_an_interrupted_check_resumes_within_a_long_answer(computed, workspace):
    class Interrupting(Progress):
        def task(self, label, total=None):
            command = asyncio.current_task()  # what Ctrl-C cancels
            return nullcontext(lambda steps: command.cancel())

    workspace = using(workspace, "local")
    store(workspace, [gate(1, output=" ".join(f"Gate {n} is open [d1]." for n in range(34)))])
    with pytest.raises(asyncio.CancelledError):
        check(replace(workspace, progress=Interrupting()))
    assert (len(computed), stored(workspace)[0].verdicts) == (32, None)
    assert (check(workspace).claims, len(computed)) == (34, 34)


def test_an_uncalibrated_language_is_flagged(workspace):
    real_verifier("ko")
    workspace = using(workspace, "local")
    store(
        workspace, [Run(output="東京は首都です。", sources=[Source("1", "東京は日本の首都です。")])]
    )
    check(workspace)
    assert "not calibrated for claims in Japanese (1 here)" in workspace.progress.said


def test_a_log_with_only_tools_results_is_sampled_and_its_board_says_so(judge, workspace):
    def logged(n):
        call = Span(kind="tool", tool_name="gate", tool_result=f"Gate {n} is open.", result_seq=1)
        return Run(output=f"Gate {n} is open.", spans=[call])

    def notes():
        return " ".join(build_board(workspace.store, BATCH, workspace.settings).notes)

    workspace, size = using(workspace, JUDGE), SAMPLE_OF_A_LOG + 5
    store(workspace, [*map(logged, range(size)), gate(1)])
    assert (check(workspace).runs, check(workspace).runs) == (SAMPLE_OF_A_LOG + 1, 0)
    assert f"in a sample: {SAMPLE_OF_A_LOG + 1} of {size + 1} runs" in notes()
    assert f"rescore b --verify-sample {size + 1}" in notes()
    assert check(workspace, sample=size + 1).runs == 5
    assert (check(workspace).runs, notes()) == (0, "")


def test_tools_results_start_a_check_where_the_stored_facts_do_not_count_them(
    judge, workspace, monkeypatch
):
    call = Span(kind="tool", tool_name="gate", tool_result="Gate 1 is open.", result_seq=1)
    with monkeypatch.context() as as_in_first_release:
        as_in_first_release.setattr("pentad.metrics.grounding.facts.has_evidence", lambda _: False)
        store(workspace, [Run(output="Gate 1 is open.", spans=[call])])
    with workspace.store.read() as tx:
        assert load_facts(tx, BATCH)["has_sources"][0] != 1
    assert check(using(workspace, JUDGE)).claims == 1


def test_what_a_judge_finds_to_be_no_claim_has_no_verdict_unless_it_gives_a_figure(
    judge, workspace
):
    judge.respond = lambda call: {"sentences": [], "verdict": "no_claim", "certainty": 0.9}
    run = gate(1, output="What a lovely day it is. Gate 9 is open.")
    verdicts = claim_verdicts(asyncio.run(examine_run(using(workspace, JUDGE), run)))
    assert [(v.claim_text, v.supported) for v in verdicts] == [("Gate 9 is open.", False)]


def test_the_time_estimate_is_measured_on_work_that_is_then_kept(computed, workspace, monkeypatch):
    monkeypatch.setattr("pentad.verification.notices._WORTH_TIMING", 0)
    monkeypatch.setattr("pentad.verification.notices.WORTH_SAYING_SECONDS", 1e-6)
    workspace = using(workspace, "local")
    size = 4 * core_count() + 6
    store(workspace, [gate(n) for n in range(size)])
    assert (check(workspace).claims, len(computed)) == (size, size)
    assert f"about {size} pairs of claim and source: roughly" in workspace.progress.said
