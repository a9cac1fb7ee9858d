import gzip
import json
import re
import sqlite3
import tracemalloc
from contextlib import closing
from unittest.mock import patch

import pytest

from pentad.store.runs import listing
from tests.support.needs import ROOT
from tests.support.routes import route_table, trace
from tests.support.server import in_process

GZIP = {"Content-Encoding": "gzip"}


def test_a_gzipped_body_is_read(api):
    body = gzip.compress(json.dumps(trace()).encode())
    assert api.request("POST", "/v2/traces", content=body, headers=GZIP).status_code == 200
    assert "gzip" in api.refused(400, "POST", "/v2/traces", content=body[:-9], headers=GZIP)
    api.refused(415, "POST", "/v2/traces", content=body, headers={"Content-Encoding": "br"})


def test_a_body_past_the_limit_is_refused_without_being_inflated(workspace):
    bomb = gzip.compress(bytes(2**20)) * 400
    with in_process(workspace, server={"body_bytes": 2**20}) as api:
        assert "1,048,576" in api.refused(413, "POST", "/v2/traces", content=bytes(2**20 + 1))
        api.refused(413, "POST", "/v2/traces", content=iter([bytes(2**20), b"of unstated length"]))
        tracemalloc.start()
        said = api.refused(413, "POST", "/v2/traces", content=bomb, headers=GZIP)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert "inflated" in said and peak < 20 * 2**20
        for _ in range(10):  # none of them has kept its share of the memory for bodies
            api.refused(422, "POST", "/v2/traces", content=bytes(2**20))


@pytest.mark.parametrize(
    ("status", "body", "said"),
    [
        (413, "[" * 101 + "]" * 101, "100 levels"),
        (413, "[" * 100_000, "100 levels"),
        (422, '{"uuid": "t1",', "not JSON"),
        (422, "", "JSON"),
        (422, "[]", "not an object"),
        (422, '{"uuid": "t1", "startTime": "soon"}', "endTime is missing"),
    ],
    ids=range(6),
)
def test_an_unreadable_body_is_explained(api, status, body, said):
    for path in ("/v1/traces", "/v2/traces"):
        assert said in api.refused(status, "POST", path, content=body)


def test_a_route_that_is_not_offered_answers_with_the_envelope(api):
    assert "does not offer GET /v1/reports" in api.refused(404, "GET", "/v1/reports")
    assert "does not offer DELETE" in api.refused(405, "DELETE", "/v2/metrics/x")
    api.refused(404, "GET", "/v3/traces")


def test_an_unexpected_error_is_an_envelope_that_gives_nothing_away(api, monkeypatch, caplog):
    monkeypatch.setattr(listing, "list_runs", lambda *_: {}["the inner workings"])
    assert "workings" not in api.refused(500, "GET", "/v2/traces")
    assert "workings" in caplog.text


def test_a_locked_store_answers_503_and_still_reads(workspace):
    with (
        in_process(workspace, jobs={"in_server": False}) as api,
        closing(sqlite3.connect(workspace.store.location)) as other_process,
    ):
        other_process.execute("BEGIN IMMEDIATE")
        with patch.object(workspace.store, "lock_wait", 0.3):
            reply = api.request("POST", "/v2/traces", trace())
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
            assert api.get("/v2/traces")["traces"] == []
        other_process.rollback()
        assert api.post("/v2/traces", trace())["uuid"] == "t1"


def test_the_openapi_document_spells_out_both_versions(api):
    document = api.request("GET", "/openapi.json").json()
    assert {"/v1/evaluate", "/v2/evaluate", "/v2/traces/{uuid}"} <= set(document["paths"])
    for path, operations in document["paths"].items():
        for operation in operations.values():
            declared = {each["name"] for each in operation["parameters"] if each["in"] == "path"}
            assert declared == set(re.findall(r"{(\w+)}", path)), path
    for name in re.findall(r"#/components/schemas/([\w-]+)", json.dumps(document)):
        assert name in document["components"]["schemas"]


def test_the_docs_name_every_kind_of_route(api):
    docs = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    paths = [route.path for route in route_table(api.http.app)]
    kinds = {match[1] for path in paths if (match := re.match(r"/v\d(/[\w-]+)", path))}
    assert {kind for kind in kinds if kind not in docs} == set()
