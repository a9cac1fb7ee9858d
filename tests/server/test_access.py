import itertools

import pytest

from tests.support.routes import API, PRIVATE, route_table, seed, stored_ids, stored_rows
from tests.support.server import Api, in_process

OPEN = {"/healthz", "/sign-in", "/sign-on", "/sign-on/callback", "/join", "/language"}
OPEN |= {f"/static/pentad.{x}" for x in ("css", "js", "svg")}


def test_no_route_answers_without_a_valid_key(api):
    routes = route_table(api.http.app)
    assert len(routes) > 40 and {route.path for route in routes} >= OPEN | {"/openapi.json"}
    for key, route in itertools.product([None, "wrong", api.key[:-1]], routes):
        reply = Api(api.http, key).request(route.method, route.to("x"))
        if route.path in OPEN:
            continue
        if API.match(route.path):
            assert (reply.status_code, reply.json()["success"]) == (401, False), route
        else:  # a page may send its visitor to sign in
            assert reply.status_code in (401, 303), route


def test_a_read_only_key_reads_and_changes_nothing(api):
    _, body = seed(api)
    reader = api.other(read_only=True)
    before = stored_rows(api.workspace.store)
    for route in route_table(api.http.app):
        reply = reader.request(route.method, route.to("tools"), body)
        if route.path not in OPEN and API.match(route.path):
            assert (reply.status_code == 403) == (route.method != "GET"), route
    assert stored_rows(api.workspace.store) == before
    assert reader.get("/v2/traces/t1")["input"] == PRIVATE


def test_another_project_can_neither_read_nor_change_anything_by_id_or_name(api):
    _, body = seed(api)
    store = api.workspace.store
    ids, before = stored_ids(store), stored_rows(store)
    stranger = api.other("another")
    for route in route_table(api.http.app):
        paths = dict.fromkeys(route.to(value) for value in ids)
        if route.path.count("{") > 1:
            holders = [row["id"] for row in before.get("datasets", [])] + ["golden"]
            pairs = itertools.product(holders, ids)
            if "/prompts/" in route.path:
                pairs = [("helper", each) for each in ("latest", "helper", "main")]
            paths |= dict.fromkeys(route.to(*pair) for pair in pairs)
        # A command's name addresses nothing stored. test_commands_on_a_server.py tries those.
        addressed = "{" in route.path and API.match(route.path) and "/commands/" not in route.path
        for path in paths:
            reply = stranger.request(route.method, path, None if route.method == "GET" else body)
            assert PRIVATE not in reply.text and reply.status_code < 500, (route, path)
            if route.method == "GET" and addressed and reply.status_code == 200:
                # Only what the stranger has just made may be found.
                is_empty = reply.json()["data"] == {"commits": []}  # as for any unknown prompt
                assert is_empty or reply.text != api.request("GET", path).text, path
        if route.method == "GET" and addressed:
            found = any(api.request("GET", path).status_code == 200 for path in paths)
            assert found, f"`seed` stores nothing for {route.path}, so it goes unchecked"
    stranger.drain()
    after = stored_rows(store)
    for table, rows in before.items():
        assert all(row in after[table] for row in rows), table
        mine = [[r for r in state[table] if r.get("project_id") == 1] for state in (before, after)]
        assert len(mine[0]) == len(mine[1]), table


def test_another_project_cannot_reach_in_through_a_body(api):
    _, body = seed(api)
    stranger = api.other("another")
    stranger.refused(404, "POST", "/v2/traces", body)
    stranger.refused(404, "PUT", "/v1/test-run", body)
    stranger.post("/v2/traces", body | {"uuid": "t1", "testRunId": None})
    assert stranger.get("/v2/traces/t1")["metricsData"] == []
    assert api.get("/v2/traces/t1")["input"] == PRIVATE


@pytest.mark.parametrize(
    ("header", "prefix"),
    [
        ("CONFIDENT_API_KEY", ""),
        ("CONFIDENT-API-KEY", ""),
        ("x-confident-api-key", ""),
        ("Authorization", "Bearer "),
        ("Authorization", "bearer  "),
    ],
)
def test_a_key_is_taken_from_any_of_the_clients_headers(api, header, prefix):
    assert api.http.get("/v2/traces", headers={header: prefix + api.key}).status_code == 200


def test_a_key_over_its_rate_is_told_to_wait_and_others_are_not(workspace):
    with in_process(workspace, server={"requests_per_second": 1}) as api:
        replies = [api.request("GET", "/v1/nothing") for _ in range(20)]
        assert [reply.status_code for reply in replies[:2]] == [404, 404]
        slowed = next(reply for reply in replies if reply.status_code == 429)
        assert slowed.headers["Retry-After"] == "1" and slowed.json()["success"] is False
        assert api.other().get("/v2/traces")["traces"] == []
