import pytest

from tests.support.routes import case, collection

TONE = {"name": "Tone a/b", "criteria": "Is it polite?", "evaluationParams": ["actual_output"]}


def test_each_version_spells_the_settings_its_own_way_and_takes_either(api):
    setting = {"metric": {"name": "answer relevancy"}, "threshold": 0.8, "evalMode": "odd"}
    made = api.post("/v1/metric-collections", {"name": "a", "metricsSettings": [setting]})
    (first,) = api.get("/v1/metric-collections")["metricCollections"]
    second = api.get(f"/v2/metric-collections/{made['id']}")
    assert first["metricSettings"] == second["metricsSettings"]
    (kept,) = first["metricSettings"]
    assert (kept["metric"]["name"], kept["evalMode"]) == ("Answer Relevancy", None)
    changed = api.put(f"/v1/metric-collections/{made['id']}", first | {"name": "b"})
    assert changed["metricSettings"] == first["metricSettings"]
    api.refused(409, "PUT", f"/v1/metric-collections/{made['id']}", first | {"name": "stale"})


@pytest.mark.parametrize(
    "setting",
    [
        {"metric": {"name": "No Such"}},
        {"metric": {"name": "Turn Relevancy"}},
        {"metric": {"name": "Bias"}, "threshold": 80},
        {"metric": {"name": "Bias"}, "judge": "command:touch ran"},
        {"metric": {"name": "Bias"}, "judge": "openai:any-model"},
    ],
)
def test_one_bad_metric_fails_the_request_and_changes_nothing(api, setting):
    made = api.post("/v2/metric-collections", collection())
    body = {"name": "new", "metricSettings": [{"metric": {"name": "Exact Match"}}, setting]}
    api.refused(422, "POST", "/v2/metric-collections", body)
    api.refused(422, "PUT", f"/v2/metric-collections/{made['id']}", body)
    assert api.get("/v2/metric-collections")["metricCollections"] == [made]


def test_a_name_is_unique_within_its_project_only(api):
    api.post("/v2/metric-collections", collection())
    api.post("/v1/metrics", TONE)
    api.refused(409, "POST", "/v2/metric-collections", collection("TOOLS"))
    api.refused(409, "POST", "/v1/metrics", TONE)
    assert api.other("another").post("/v2/metric-collections", collection())["name"] == "tools"


def test_a_custom_metric_is_edited_and_then_scores_cases(fake_judge, api):
    made = api.post("/v1/metrics", TONE)
    api.put(f"/v1/metrics/{made['id']}", {"criteria": "Is it kind?"})
    assert api.get("/v1/metric/Tone a/b")["requiredParameters"] == ["actualOutput"]
    api.post("/v2/metric-collections", collection("tone", TONE["name"]))
    started = api.post("/v2/evaluate", {"metricCollection": "tone", "testCases": [case()]})
    api.drain()
    assert api.get(f"/v2/test-runs/{started['id']}")["testsPassed"] == 1
    assert "Is it kind?" in fake_judge.prompts[0]
    api.refused(422, "POST", "/v2/metrics", TONE | {"name": "Code", "algorithm": "CODE"})


def test_a_batch_of_metrics_passes_over_known_names_and_is_all_or_nothing(api):
    api.post("/v1/metrics", TONE)
    new = TONE | {"name": "New"}
    api.refused(422, "POST", "/v2/metrics-batch", {"metrics": [new, {"name": "Empty"}]})
    made = api.post("/v1/metrics/batch", {"metrics": [TONE, new, new]})
    assert [each["name"] for each in made["metrics"]] == ["New"]
    assert {each["name"] for each in api.get("/v2/metrics")["metrics"]} == {TONE["name"], "New"}
