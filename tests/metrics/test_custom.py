"""G-Eval and DAG definitions."""

import asyncio
import json
from dataclasses import replace

import pytest

from pentad.judge_calls.judges import judge_for
from pentad.metrics.custom import metric_from
from pentad.metrics.registry import run_metric
from pentad.model.case import Case
from pentad.model.custom_metric import CustomMetric, RubricBand
from pentad.model.errors import InputError
from pentad.model.run import Turn
from pentad.model.score import Failed, Skipped
from tests.support.metric_cases import chat, score, verdicts

CASE = Case(run_id="r", input="Sum it up.", output="Intro. Body.", expected="A secret reference.")
TONE = CustomMetric(name="Tone", criteria="Is it polite?", evaluation_params=("actualOutput",))


@pytest.fixture
def run(workspace, fake_judge):
    return lambda definition, case=CASE: asyncio.run(
        run_metric(metric_from(definition), case, judge=judge_for(workspace))
    )


def test_g_eval_shows_only_the_named_fields_and_rescales_from_its_rubric(run, fake_judge):
    rubric = (RubricBand(7, 10, "kind"), RubricBand(2, 6, "rude"))
    fake_judge.script({"reason": "예의 바릅니다.", "score": 8})
    made = run(replace(TONE, rubric=rubric, evaluation_steps=("Look for insults.",)))
    assert (made.value, made.reason) == ((8 - 2) / (10 - 2), "예의 바릅니다.")
    [call] = fake_judge.calls
    assert call.data == {"actual_output": "Intro. Body."}
    assert "1. Look for insults." in call.prompt and "Score 2 to 6: rude" in call.prompt


@pytest.mark.parametrize(
    "reply", [{"score": 11}, {"score": None}, {"score": True}, {"reason": "?"}]
)
def test_a_rating_off_the_scale_is_an_error(reply, run, fake_judge):
    fake_judge.respond = lambda call: reply
    assert isinstance(run(TONE), Failed)


def test_conversational_g_eval_shows_turns_with_the_named_fields(run, fake_judge):
    tone = replace(
        TONE, multi_turn=True, evaluation_params=("content", "retrievalContext", "scenario")
    )
    talk = Case(turns=chat("Hi.", Turn("assistant", "Hello.", ["A page."])), scenario="A visit.")
    assert run(tone, replace(talk, scenario=None)) == Skipped("The case has no scenario.")
    assert isinstance(run(tone, replace(talk, turns=chat("Hi.", "Hello."))), Skipped)
    assert run(tone, talk).value == 1
    [call] = fake_judge.calls
    assert json.loads(call.data["turns"])[1]["retrieval_context"] == ["A page."]


def test_the_version_follows_the_definition():
    assert metric_from(TONE).version == metric_from(replace(TONE, id="7")).version
    assert metric_from(TONE).version != metric_from(replace(TONE, criteria="Is it kind?")).version


@pytest.mark.parametrize(
    ("changes", "says"),
    [
        ({"criteria": " "}, "criteria or evaluation steps"),
        ({"criteria": "x" * 20_001}, "over 20,000"),
        ({"evaluation_params": ()}, "needs evaluation parameters"),
        ({"evaluation_params": ("actualOuput",)}, "Did you mean 'actual_output'"),
        ({"multi_turn": True}, "no field of a multi-turn case"),
        ({"rubric": (RubricBand(0, 5, "a"), RubricBand(5, 9, "b"))}, "overlap at 5"),
        ({"rubric": (RubricBand(0, 11, "a"),)}, "within 0 to 10"),
        ({"rubric": (RubricBand(3, 3, "a"),)}, "one score only"),
    ],
)
def test_a_faulty_g_eval_is_refused_when_defined(changes, says):
    with pytest.raises(InputError, match=f"'Tone'.*{says}"):
        metric_from(replace(TONE, **changes))


def question(*children, kind="Binary", **fields):
    return {"type": f"{kind}JudgementNode", "criteria": "So?", "children": list(children), **fields}


def verdict(word, score=None, **child):
    return {"type": "VerdictNode", "verdict": word, "score": score, "child": child or None}


READS = {"evaluation_params": ["actual_output"]}
GATE = {"q": question("y", "n", **READS), "y": verdict(True, 10), "n": verdict(False, 0)}
# `order` reads the task's result, and is reached only where `present` is true.
HEADINGS = {
    "task": {
        "type": "TaskNode",
        "instructions": "List the headings.",
        "output_label": "Headings",
        "children": ["present", "order"],
        **READS,
    },
    "present": question("yes", "no", label="present"),
    "yes": verdict(True, type="node", ref="order"),
    "no": verdict(False, 0),
    "order": question("right", "swapped", kind="NonBinary", label="order"),
    "right": verdict("In order", 10),
    "swapped": verdict("Two are swapped", 4),
}


def dag(nodes, **fields):
    return CustomMetric(name="Tree", dag={"nodes": nodes}, **fields)


@pytest.mark.parametrize(
    ("answers", "value"), [(["no"], 0), (["yes", "In order"], 1), (["yes", "Two are swapped"], 0.4)]
)
def test_a_dag_asks_only_along_the_branch_taken(answers, value, run, fake_judge):
    fake_judge.script({"output": "Intro"}, *({"reason": "So.", "verdict": a} for a in answers))
    made = run(dag(HEADINGS))
    assert made.value == value
    assert [row["verdict"] for row in made.verdicts] == ["Intro", *answers]
    assert len(fake_judge.calls) == 1 + len(answers)
    assert json.loads(fake_judge.calls[-1].data["notes"]) == [
        {"label": "Headings", "text": "Intro"}
    ]


def test_two_branches_can_share_a_node_which_sees_what_its_parent_saw(run, fake_judge):
    onward = {"type": "node", "ref": "next"}
    nodes = GATE | {"y": verdict(True, **onward), "n": verdict(False, **onward)}
    nodes |= {
        "next": question("a", "b", criteria="And?"),
        "a": verdict(True, 7),
        "b": verdict(False, 1),
    }
    assert run(dag(nodes)).value == 0.7
    assert fake_judge.calls[1].data == {"actual_output": "Intro. Body."}


def test_of_several_leaves_the_lowest_counts(run):
    second = {"q2": question("a", "b", **READS), "a": verdict(True, 3), "b": verdict(False, 9)}
    assert run(dag(second | GATE)).value == run(dag(GATE | second)).value == 0.3


@pytest.mark.parametrize(
    ("child", "reply", "value"),
    [
        ({"type": "geval", "name": "T", "criteria": "Kind?", **READS}, {"score": 6}, 0.6),
        (
            {
                "type": "metric",
                "metric_class": "AnswerRelevancyMetric",
                "kwargs": {"async_mode": 1},
            },
            verdicts("relevant irrelevant"),
            0.5,
        ),
        (
            {"type": "metric", "metric_class": "PatternMatchMetric", "kwargs": {"pattern": "x"}},
            None,
            0,
        ),
    ],
)
def test_a_branch_can_end_in_a_metric(child, reply, value, run, fake_judge):
    fake_judge.script({"verdict": "yes"}, reply)
    assert run(dag(GATE | {"y": verdict(True, **child)})).value == value


def test_a_conversational_dag_reads_its_window_of_turns(run, fake_judge):
    tree = dag(GATE | {"q": question("y", "n", turn_window=[1, 2])}, multi_turn=True)
    assert isinstance(run(tree, Case(turns=chat("a"))), Skipped)
    assert run(tree, Case(turns=chat("a", "b", "c", "d"))).value == 1
    assert [turn["content"] for turn in json.loads(fake_judge.calls[0].data["turns"])] == ["b", "c"]


def test_a_dag_can_stand_in_a_collections_arguments(workspace, fake_judge):
    arguments = {"dag": {"nodes": GATE | {"y": verdict(True, 9)}}}
    assert score(workspace, "DAG", CASE, arguments).value == 0.9
    assert score(workspace, "DAG", CASE, arguments, strict_mode=True).value == 0
    assert score(workspace, "DAG", replace(CASE, output=None), arguments).status == "skipped"
    arguments = {"dag": {"nodes": GATE | {"q": question("y", "n")}}}
    assert score(workspace, "Conversational DAG", Case(turns=chat("a", "b")), arguments).value == 1


@pytest.mark.parametrize(
    ("nodes", "says"),
    [
        ({}, "maps each id"),
        (GATE | {"y": verdict(True, type="node", ref="q")}, "cycle"),
        (GATE | {"q": question("y", "gone", **READS)}, "'q' leads to 'gone'"),
        (GATE | {str(n): verdict(True, 1) for n in range(200)}, "limit is 200"),
        (GATE | {"y": 7}, "node 'y'"),
        (GATE | {"y": {"type": "LeafNode"}}, "node 'y': type: it must be 'TaskNode'"),
        (GATE | {"y": verdict(True, 11)}, "node 'y': score: it must be at most 10"),
        (GATE | {"y": verdict(True)}, "either a `score` or a `child`"),
        (GATE | {"y": verdict(False, 1)}, "one true and one false"),
        (GATE | {"stray": verdict(True, 1)}, "child of a judgement node"),
        (GATE | {"q": question("y", "n")}, "needs `evaluation_params`"),
        (GATE | {"q": question("y", "n", criteria="", **READS)}, "needs `criteria`"),
        (GATE | {"q": question("y", "n", kind="NonBinary", **READS)}, "verdicts are text"),
        (HEADINGS | {"right": verdict("Two are swapped", 1)}, "same verdict"),
        ({"task": HEADINGS["task"] | {"children": []}}, "no branch ends in a score"),
        (GATE | {"y": verdict(True, type="metric", metric_class="Nope")}, "no metric 'Nope'"),
        (
            GATE | {"y": verdict(True, type="metric", metric_class="DAGMetric")},
            "cannot end a branch",
        ),
        (GATE | {"y": verdict(True, type="geval", **READS)}, "criteria or evaluation steps"),
    ],
)
def test_a_faulty_dag_is_refused_when_defined(nodes, says):
    with pytest.raises(InputError, match=says):
        metric_from(dag(nodes))


def test_deepevals_recorded_uploads_run(shared, run, fake_judge):
    def body(name):
        path = shared / "data" / "confident-captures" / f"deepeval_post_v1-{name}.json"
        return json.loads(path.read_text())["body"]

    definition = CustomMetric.from_json(body("metrics"), "The upload")
    fake_judge.script({"score": 7}, {"verdict": "no"})
    assert run(definition).value == 0.7
    assert run(CustomMetric(name="Gate", dag=body("metrics_dag")["dag"])).value == 0
