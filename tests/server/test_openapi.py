"""Every reply has a type. That real replies fit theirs is held wherever a test calls the API."""

import httpx2
import pytest

from tests.support.replies import check_reply


def test_no_reply_is_left_untyped(api):
    document = api.request("GET", "/openapi.json").json()
    named = document["components"]["schemas"]

    def is_typed(schema):
        if "$ref" in schema:
            return is_typed(named[schema["$ref"].rpartition("/")[2]])
        if "anyOf" in schema:
            return all(map(is_typed, schema["anyOf"]))
        if inner := schema.get("items") or schema.get("properties", {}).get("data"):
            return is_typed(inner)
        return bool(schema.get("properties")) or schema.get("type") == "string"

    untyped = [
        f"{method.upper()} {path}"
        for path, operations in document["paths"].items()
        for method, operation in operations.items()
        for reply in operation["responses"].values()
        for content in reply["content"].values()
        if not is_typed(content["schema"])
    ]
    assert untyped == [], "Give each its `-> Ok[Shape]`: see server/api/shapes."
    assert api.get("/healthz") == {"status": "ready"}


@pytest.mark.parametrize("data", [{}, {"retried": "1"}, {"retried": 1, "more": 2}])
def test_a_reply_that_differs_from_the_document_is_noticed(data):
    request = httpx2.Request("POST", "http://127.0.0.1/v2/jobs/retry")
    with pytest.raises(AssertionError, match="not as documented"):
        check_reply(httpx2.Response(200, json={"success": True, "data": data}, request=request))


def test_the_replies_that_only_real_clients_ask_for_elsewhere(api):
    """`api` checks each."""
    api.post("/v1/prompts", {"alias": "p", "messages": [{"role": "user", "content": "{x}"}]})
    version = api.get("/v1/prompts/p/commits/latest")["version"]
    api.put("/v1/prompts/p/labels/live", {"version": version})
    assert api.get("/v1/prompts/p/labels/live")["variables"] == ["x"]
    api.delete("/v1/prompts/p/labels/live")
    api.post("/v1/prompts/p/branches", {"name": "a"})
    api.put("/v1/prompts/p/branches/a", {"name": "b"})
    assert len(api.get("/v1/prompts/p/branches")["branches"]) == 2
    api.delete("/v1/prompts/p/branches/b")

    api.post("/v1/datasets/d", {"goldens": [{"input": "1?"}]})
    golden = f"/v2/datasets/d/goldens/{api.get('/v2/datasets/d')['goldens'][0]['id']}"
    assert api.get(golden)["input"] == "1?" and api.delete(golden)
    api.post("/v2/metrics", {"name": "Tone", "criteria": "Polite?", "evaluationParams": ["input"]})
    assert api.get("/v2/metrics/Tone")["algorithm"] == "GEVAL"

    cases = [{"input": f"{n}?", "actualOutput": "1", "success": n > 1} for n in range(8)]
    ids = api.post("/v1/experiment", {"testRuns": [{"testCases": cases}] * 3})["testRunIds"]
    assert len(api.get("/api/ranking", batch=ids)["designs"]) == 3
    assert api.get("/api/compare", a=ids[0], b=ids[1], detect=5)["settle"]["figures"]
    case_id = api.get(f"/v2/test-runs/{ids[0]}")["testCases"][0]["id"]
    made = api.post("/v2/annotations", {"traceUuid": case_id, "value": 1})
    assert api.put(f"/v2/annotations/{made['id']}", {"value": 0}) == made
