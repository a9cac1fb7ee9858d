import json

import pytest

from tests.support.routes import case, collection, trace

TASK = {
    "task_id": "t1",
    "input": "=2 + 2, 몇?",
    "level": "easy",
    "hops": 2,
    "expected": {"total": 4},
    "grader": "fields",
    "sources": [{"id": "d7", "text": "Two and two\nmake four.", "title": "Sums"}],
    "gold_source_ids": ["d7"],
    "facts": ["It is four.", "It is even."],
    "needs_search": False,
    "context": ["arithmetic"],
    "expected_tools": [{"name": "add", "input_parameters": {"a": 2}}],
    "tags": ["sum"],
    "metadata": {"tier": 1},
}


def inputs(api, path, **query):
    return [golden["input"] for golden in api.get(path, **query)["goldens"]]


def test_an_earlier_version_keeps_its_goldens(any_api):
    api, path = any_api, "/v1/datasets/team/set"
    by_id = f"/v2/datasets/{api.post(path, {'goldens': [case('a')]})['id']}"
    assert api.post(f"{path}/versions")["version"] == "00.00.01"
    (old,) = api.get(path)["goldens"]
    api.post(f"{by_id}/versions")
    (copy,) = api.get(by_id)["goldens"]
    api.post("/v2/datasets", {"alias": "team/set", "goldens": [copy | case("b"), case("c")]})
    api.post(f"{path}/queue", {"goldens": [case("d")]})
    assert "00.00.01" in api.refused(409, "PUT", f"{path}/goldens/{old['id']}", case("x"))
    api.refused(409, "DELETE", f"{path}/goldens/{old['id']}")
    assert inputs(api, path) == ["b", "c"]
    assert inputs(api, path, finalized=False) == ["d"]
    assert inputs(api, by_id, version="00.00.01") == ["a"]
    assert "00.00.02" in api.refused(404, "GET", f"{path}?version=00.00.03")


def test_goldens_of_two_kinds_are_refused_and_make_no_dataset(api):
    api.refused(422, "POST", "/v1/datasets/x", {"goldens": [case(), {"scenario": "refund"}]})
    assert api.get("/v2/datasets")["datasets"] == []
    api.post("/v1/datasets/x", {"conversationalGoldens": [{"scenario": "refund"}]})
    assert "goldens" not in api.get("/v1/datasets/x")
    assert api.get("/v2/datasets/x")["goldens"][0]["scenario"] == "refund"
    api.post("/v2/metric-collections", collection())
    assert "output" in api.refused(422, "POST", "/v2/datasets/x/run", {"metricCollection": "tools"})


@pytest.mark.parametrize("ending", ["jsonl", "json", "csv"])
def test_every_field_of_a_task_survives_export_and_import(cli, tmp_path, ending):
    (tmp_path / "first.jsonl").write_text(json.dumps(TASK))
    cli("datasets", "import", tmp_path / "first.jsonl")
    cli("datasets", "export", "first", "-o", tmp_path / f"second.{ending}")
    cli("datasets", "import", tmp_path / f"second.{ending}")
    assert json.loads(cli("datasets", "export", "second").stdout) == TASK


def test_an_export_that_would_cut_a_task_is_refused(cli, tmp_path):
    (tmp_path / "long.jsonl").write_text(json.dumps({"input": "q", "sources": ["word " * 8000]}))
    cli("datasets", "import", "long.jsonl")
    assert "as .jsonl" in cli("datasets", "export", "long", "-o", "long.csv").stderr
    assert not (tmp_path / "long.csv").exists()


def test_editing_an_imported_golden_keeps_what_the_wire_cannot_say(api):
    from pentad.evaluation.arguments import tasks_of
    from pentad.tasks.datasets import dataset_tasks, import_tasks, task_mapping

    import_tasks(api.workspace, "sums", tasks_of(api.workspace, [TASK]))
    (golden,) = api.get("/v2/datasets/sums")["goldens"]
    del golden["tags"]
    api.put(f"/v2/datasets/sums/goldens/{golden['id']}", golden | {"input": "Sum?"})
    assert task_mapping(dataset_tasks(api.workspace, "sums")[0].run) == TASK | {"input": "Sum?"}


def test_a_dataset_and_its_versions_serve_as_tasks(cli, tmp_path):
    tasks, runs = tmp_path / "sums.csv", tmp_path / "runs.csv"
    runs.write_text("task_id,output\nt1,4\n")
    for answer, flags in (("5", []), ("4", ["--new-version"])):
        tasks.write_text(f"task_id,input,expected\nt1,2 + 2?,{answer}\n")
        cli("datasets", "import", tasks, *flags)

    def pass_rate(*arguments):
        return json.loads(cli(*arguments, "--json").stdout)["figures"]["pass_at_1"]["value"]

    assert pass_rate("eval", runs, "--tasks", "sums@1") == 0
    assert pass_rate("rescore", "runs", "--tasks", "sums") == 1
    assert "2 + 2?" in cli("datasets", "show", "sums").stdout
    (listed,) = json.loads(cli("datasets", "list", "--json").stdout)
    assert (listed["version"], listed["n_goldens"]) == ("00.00.02", 1)
    cli("datasets", "delete", "sums")
    assert json.loads(cli("datasets", "list", "--json").stdout) == []


def test_an_annotation_shows_on_its_own_target_only(any_api):
    api = any_api
    api.post("/v2/traces", trace(threadId="chat"))
    targets = {
        "traces/t1": {"traceUuid": "t1"},
        "spans/t1-llm": {"spanUuid": "t1-llm"},
        "threads/chat": {"threadId": "chat"},
    }
    for stars, target in enumerate(targets.values(), start=1):
        api.post("/v1/annotations", target | {"type": "FIVE_STAR_RATING", "rating": stars})
    for stars, (path, target) in enumerate(targets.items(), start=1):
        assert [note["value"] for note in api.get(f"/v2/{path}")["annotations"]] == [stars]
        listed = api.get("/v2/annotations", **target)
        assert (listed["totalAnnotations"], listed["annotations"][0]["value"]) == (1, stars)
    for status, body in [
        (422, {"traceUuid": "t1", "value": 2}),
        (422, {"traceUuid": "t1", "threadId": "chat", "value": 1}),
        (422, {"threadId": "chat", "value": 1, "expectedOutput": "a"}),
        (404, {"traceUuid": "t2", "value": 1}),
    ]:
        api.refused(status, "POST", "/v2/annotations", body)
    assert api.get("/v1/annotations")["total"] == 3
