"""No request gives a 500. Requests are made from the OpenAPI document and from valid bodies."""

import json
import os
import random
from urllib.parse import quote, urlencode

from tests.support.routes import API, route_table, seed, stored_ids, times

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "6"))  # for each route
SEED = int(os.environ.get("FUZZ_SEED", "0"))

ODD_TEXTS = [
    *(
        "",
        " ",
        "\x00",
        "a\x00b",
        "\ud800",
        "안녕",
        "😀" * 499,
        "x" * 3000,
        "%",
        "_",
        "a/b",
        "../..",
    ),
    *("'; DROP TABLE runs; --", "<script>", "{0}{x}%s", "-1", "1e999", "NaN", "true", "W10", "\n"),
    *("0001-01-01T00:00:00+14:00", "9999-12-31T23:59:59-12:00", "0002-01-01", "9998-12-31"),
    *("2026-02-30", "sk-" + "a" * 30, "command:id", "_confident", "9" * 30),
]
ODD_VALUES = [
    *(None, True, False, 0, -1, 1, 0.5, 2**31, 2**63, -(2**63) - 1, 10**400, 1e308, 5e-324),
    *(float("nan"), float("inf"), [], {}, [[]], [None], [{}], {"": None}, {"\x00": "\ud800"}),
    *({"_confident": 1}, {"_confident": {"customer_id": 1, "thread_tags": [None]}}, {"name": []}),
    json.loads("[" * 90 + "]" * 90),
]
ODD_BYTES = [b"", b"{", b"\xff\xfe", b"null", b"[" * 100_000, b"9" * 5000, b'{"a":1}{', b"\x1f\x8b"]


class Fuzzer:
    def __init__(self, document, ids):
        self.random = random.Random(SEED)
        self.schemas, self.ids = document["components"]["schemas"], ids

    def odd(self):
        return self.random.choice(self.random.choice([ODD_TEXTS, ODD_VALUES]))

    def text(self):
        return self.random.choice(self.ids if self.random.random() < 0.75 else ODD_TEXTS)

    def valid(self, schema, name="", depth=0):
        choose = self.random.choice
        if "$ref" in schema:
            return self.valid(self.schemas[schema["$ref"].rpartition("/")[2]], name, depth)
        if options := schema.get("anyOf") or schema.get("oneOf"):
            return self.valid(choose(options), name, depth)
        if given := schema.get("examples") or schema.get("enum"):
            return choose(given)
        if schema.get("format") == "date-time":
            return choose([*times().values(), "0002-01-01T00:00:00Z", "9998-12-31T00:00:00Z"])
        match schema.get("type"):
            case "object" if "properties" in schema:
                return {
                    key: self.valid(part, key, depth + 1)
                    for key, part in schema["properties"].items()
                    if key in schema.get("required", ()) or self.random.random() < 0.7**depth
                }
            case "object":
                return {self.text(): self.odd()}
            case "array":
                items = schema.get("items", {})
                return [self.valid(items, name, depth + 1) for _ in range(choose([0, 1, 1, 2]))]
            case "string":
                return choose(["tools", "chat"]) if name == "metricCollection" else self.text()
            case "integer" | "number":
                return choose([schema.get("minimum", 0), schema.get("maximum", 7), 1])
            case "boolean":
                return choose([True, False])
            case "null":
                return None
        return self.odd()

    def mutated(self, value):
        """With one part, at any depth, made odd."""
        if not isinstance(value, dict | list) or not value or self.random.random() < 0.08:
            return self.odd()
        copy = value.copy()
        place = self.random.choice(list(value) if isinstance(value, dict) else range(len(value)))
        copy[place] = self.mutated(value[place])
        return copy

    def request(self, route, operation, examples):
        path = route.to(*(self.text().encode(errors="replace").decode() for _ in range(2)))
        query = {
            each["name"]: self.odd() if self.random.random() < 0.2 else self.valid(each["schema"])
            for each in operation.get("parameters", [])
            if each["in"] == "query" and self.random.random() < 0.25
        }
        if self.random.random() < 0.2:
            query[f"metadata[{self.text()}]"] = self.text()
        url = f"{path}?{urlencode(query, quote_via=quote, errors='surrogatepass')}"
        if route.method == "GET":
            return url, None
        if self.random.random() < 0.1:
            return url, self.random.choice(ODD_BYTES)
        content = operation.get("requestBody", {}).get("content", {})
        schema = content.get("application/json", {}).get("schema", {})
        from_example = examples and (not schema or self.random.random() < 0.6)
        body = self.random.choice(examples) if from_example else self.valid(schema)
        if from_example or self.random.random() < 0.5:
            body = self.mutated(body)
        return url, json.dumps(body).encode()


def test_no_request_gives_a_500_or_leaves_a_job_that_fails(any_api, caplog):
    api = any_api
    sent, _ = seed(api)
    document = api.request("GET", "/openapi.json").json()
    fuzzer = Fuzzer(document, stored_ids(api.workspace.store))
    routes = route_table(api.http.app)
    statuses = set()
    # Reads follow the writes, to meet whatever odd thing those have stored.
    for route in sorted(routes, key=lambda route: {"GET": 1, "DELETE": 2}.get(route.method, 0)):
        operation = document["paths"].get(route.path, {}).get(route.method.lower(), {})
        examples = [body for path, body in sent if path[4:] == route.path[4:].split("/{")[0]]
        for _ in range(ROUNDS * (1 + 2 * (route.method in ("POST", "PUT")))):
            url, body = fuzzer.request(route, operation, examples)
            headers = {"Content-Type": "application/json"}
            reply = api.request(route.method, url, content=body, headers=headers)
            statuses.add(reply.status_code)
            assert reply.status_code < 500, (route.method, url, (body or b"")[:3000], caplog.text)
            if reply.status_code >= 400 and API.match(url) and route.path != "/v1/traces":
                assert reply.json()["success"] is False and reply.json()["error"], url
    assert statuses >= {200, 404, 422}
    assert [job.error for job in api.drain()] == []
    for test_run in api.get("/v2/test-runs", pageSize=100)["testRuns"]:
        api.get(f"/v2/test-runs/{test_run['id']}")
    for trace in api.get("/v2/traces", pageSize=100, start="0002-01-01")["traces"]:
        assert api.request("GET", f"/v2/traces/{quote(trace['uuid'], safe='')}").status_code < 500
