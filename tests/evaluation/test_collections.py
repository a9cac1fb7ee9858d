from dataclasses import replace
from pathlib import Path

import pytest

from pentad.metric_collections import custom_metrics
from pentad.metric_collections import stored as collections
from pentad.metric_collections.builtin import BUILTIN
from pentad.model.collection import Collection, MetricSetting
from pentad.model.custom_metric import CustomMetric, RubricBand
from pentad.model.errors import ConflictError, InputError, NotFoundError
from pentad.store.projects.names import ensure_project
from tests.support.judging import collection_of, configured

TONE = CustomMetric(
    name="말투",
    criteria="공손한가?",
    evaluation_params=("actualOutput",),
    rubric=(RubricBand(0, 4, "Rude."), RubricBand(5, 10, "Polite.")),
)


def test_a_collection_is_kept_by_project_with_its_hosted_keys(any_workspace):
    setting = {"metric": {"name": "exact_match"}, "evalMode": "LLM", "evaluationModelName": "m"}
    body = {"name": "Mine", "inputTransformerId": "t1", "metricsSettings": [setting]}
    made = collections.create_collection(any_workspace, Collection.from_json(body, "body"))
    assert collections.get_collection(any_workspace, made.id) == made
    assert collections.get_collection(any_workspace, "mine") == made
    kept = made.to_json()
    assert kept["inputTransformerId"] == "t1"
    assert kept["metricSettings"][0].items() >= {"evalMode": "LLM", "threshold": 1}.items()
    assert made.metrics[0].metric == "Exact Match"
    with pytest.raises(ConflictError, match="already"):
        collections.create_collection(any_workspace, collection_of(name="MINE"))

    with any_workspace.store.write() as tx:
        other = replace(any_workspace, project_id=ensure_project(tx, "other"))
    with pytest.raises(NotFoundError):
        collections.delete_collection(other, made.id)
    collections.create_collection(other, collection_of(name="Mine"))
    collections.delete_collection(any_workspace, "Mine")
    assert collections.list_collections(any_workspace) == []


def test_the_second_of_two_editors_is_told(any_workspace):
    read = collections.create_collection(any_workspace, collection_of())
    first = collections.update_collection(any_workspace, replace(read, sample_rate=0.5))
    with pytest.raises(ConflictError, match="now at revision 2"):
        collections.update_collection(any_workspace, replace(read, sample_rate=0.1))
    assert collections.get_collection(any_workspace, "mine") == first


def test_a_partial_body_changes_only_what_it_names(workspace):
    old = collections.create_collection(workspace, replace(collection_of(), sample_rate=0.5))
    new = Collection.from_json({"name": "renamed", "sampleRate": None}, "body", base=old)
    assert collections.update_collection(workspace, new) == replace(old, name="renamed", revision=2)
    turned = replace(new, multi_turn=True, metrics=(), revision=None)
    with pytest.raises(InputError, match="multiTurn"):
        collections.update_collection(workspace, turned)


def test_every_problem_is_reported_before_any_call(workspace, fake_judge, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    metrics = (
        MetricSetting(metric="Faithfullness"),
        MetricSetting(metric="Turn Relevancy"),
        MetricSetting(metric="Bias", threshold=80),
        MetricSetting(metric="bias"),
        MetricSetting(metric="Toxicity", judge="fsat"),
        MetricSetting(metric="Task Completion", judge="local"),
        MetricSetting(metric="Pattern Match", arguments={"patern": "a"}),
        MetricSetting(metric="Exact Match", judge="fast"),
    )
    named = configured(workspace, named={"fast": {"model": "anthropic:small"}})
    with pytest.raises(InputError) as refused:
        collections.resolve_collection(named, Collection(name="x", sample_rate=-1, metrics=metrics))
    for problem in (
        "sampleRate is -1",
        "Did you mean 'Faithfulness'?",
        "Turn Relevancy is a multi-turn metric",
        "For 80%, write 0.8",
        "bias is listed twice",
        "Did you mean 'fast'?",
        "Task Completion needs an LLM judge",
        "Did you mean 'pattern'?",
        "Exact Match uses no judge",
        "set OPENAI_API_KEY",
    ):
        assert problem in str(refused.value)
    assert not fake_judge.calls


@pytest.mark.parametrize("judge", ["command:echo", "http://127.0.0.1/v1", "openai:gpt-4o"])
def test_a_request_may_name_only_the_operators_judges(workspace, fake_judge, judge):
    named = configured(workspace, named={"ours": {"model": "command:echo"}})
    ours = collections.create_collection(named, collection_of(judge="ours"), trusted=False)
    theirs = replace(ours, metrics=collection_of(judge=judge).metrics)
    for action in ("create", "update", "resolve"):
        with pytest.raises(InputError, match="there is no judge"):
            getattr(collections, f"{action}_collection")(named, theirs, trusted=False)


def test_no_collection_may_hold_a_command(workspace):
    with pytest.raises(InputError, match="there is no judge"):
        collections.create_collection(workspace, collection_of(judge="command:echo"))


def test_a_request_may_keep_the_judge_that_the_operator_chose(workspace):
    old = collections.create_collection(workspace, collection_of(judge="openai:gpt-4o"))
    new = collections.update_collection(workspace, replace(old, sample_rate=0.5), trusted=False)
    assert new.metrics == old.metrics


def test_a_name_in_a_request_is_never_a_path(workspace):
    Path("mine.yaml").write_text("metrics: [Exact Match]")
    assert collections.resolve_collection(workspace, "mine.yaml").name == "mine"
    with pytest.raises(NotFoundError):
        collections.resolve_collection(workspace, "mine.yaml", trusted=False)


def test_no_builtin_metric_takes_a_path_or_an_address():
    from pentad.metrics.registry import all_metrics

    arguments = [a for metric in all_metrics() if metric.builtin for a in metric.arguments]
    words = {word for argument in arguments for word in argument.name.split("_")}
    assert "pattern" in words and not words & {"path", "file", "database", "url", "command"}


def test_builtin_collections_are_valid_and_can_be_overridden(workspace, fake_judge):
    for builtin in BUILTIN:
        assert collections.resolve_collection(workspace, builtin.name) == builtin
    rag = collections.get_collection(workspace, "rag")
    collections.update_collection(workspace, replace(rag, sample_rate=0.1))
    assert collections.get_collection(workspace, "rag").sample_rate == 0.1
    collections.delete_collection(workspace, "rag")
    assert collections.get_collection(workspace, "rag") == rag
    with pytest.raises(InputError, match="built in"):
        collections.delete_collection(workspace, "rag")


def test_a_low_threshold_on_bias_draws_a_warning(workspace):
    workspace = configured(workspace)
    collections.create_collection(workspace, collection_of("Bias", threshold=0.2))
    collections.create_collection(workspace, collection_of("Faithfulness", "b", threshold=0.2))
    [warning] = workspace.progress.said
    assert "set 0.8" in warning


def test_an_argument_that_masking_changes_is_pointed_out(workspace):
    workspace = configured(workspace)
    pattern = collection_of("Pattern Match", arguments={"pattern": "password=1234"})
    collections.create_collection(workspace, pattern)
    assert "looks like a secret" in workspace.progress.said[0]


def test_a_custom_metric_is_stored_and_protected_while_in_use(any_workspace):
    made = custom_metrics.store_custom_metric(any_workspace, TONE)
    assert custom_metrics.list_custom_metrics(any_workspace) == [replace(TONE, id=made.id)]
    collections.create_collection(any_workspace, collection_of("말투"))
    with pytest.raises(ConflictError, match="Remove it from mine"):
        custom_metrics.store_custom_metric(any_workspace, replace(made, name="Tone"))
    with pytest.raises(ConflictError, match="Remove it from mine"):
        custom_metrics.delete_custom_metric(any_workspace, made.id)
    for name in ("말투", "faithfulness"):
        with pytest.raises(ConflictError):
            custom_metrics.store_custom_metric(any_workspace, replace(TONE, name=name))
    collections.delete_collection(any_workspace, "mine")
    custom_metrics.delete_custom_metric(any_workspace, "말투")
    assert custom_metrics.list_custom_metrics(any_workspace) == []


def test_an_import_stores_all_or_nothing(workspace):
    collections.create_collection(workspace, collection_of(name="b", threshold=0.1))
    both = [replace(collection_of("말투", "a"), custom_metrics=(TONE,)), collection_of(name="b")]
    with pytest.raises(ConflictError, match="--replace"):
        collections.import_collections(workspace, both)
    assert [each.name for each in collections.list_collections(workspace)] == ["b"]
    assert custom_metrics.list_custom_metrics(workspace) == []
    saved = collections.import_collections(workspace, both, overwrite=True)
    assert collections.import_collections(workspace, both) == saved
