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
