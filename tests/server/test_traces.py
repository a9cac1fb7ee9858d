import json

import pytest

from pentad.model.filter import containing
from pentad.model.selection import Selection
from pentad.store.engine.paging import Paging
from pentad.store.runs.listing import list_runs
from pentad.store.runs.records import find_run
from tests.support.masks import hidden
from tests.support.routes import times, trace


def stored(api, run_id):
    with api.workspace.store.read() as tx:
        return find_run(tx, 1, run_id)


def every_page(api, what, key="uuid", **query):
    found, cursor = [], {}
    while True:
        page = api.get(f"/v2/{what}", pageSize=2, **query, **cursor)
        found += [item[key] for item in page[what]]
        if page["nextCursor"] is None:
            return found
        cursor = {"cursor": page["nextCursor"]}


def span(uuid, parent=None, **more):
    return {"uuid": uuid, "parentUuid": parent, "name": uuid, **SAME_TIME, **more}


SAME_TIME = times()


def test_the_recorded_deepeval_trace_becomes_a_run_and_reads_back(api, shared):
    capture = shared / "data/confident-captures/deepeval_post_v1-traces.json"
    body = json.loads(capture.read_text())["body"]
    api.post("/v1/traces", body)
    run = stored(api, body["uuid"])
    assert [(each.kind, each.agent_name) for each in run.spans] == [
        (kind, "agent") for kind in ("agent", "retriever", "tool", "llm")
    ]
    assert (run.total_tokens, run.model_name, run.marks) == (10, "model-1", None)
    agent, retriever, tool, llm = api.get(f"/v1/traces/{body['uuid']}")["spans"]
    assert (agent["input"], tool["input"]) == ('{"question":"first"}',) * 2
    assert (retriever["retrievalContext"], retriever["embedder"]) == (["doc"], "embed-1")
    assert (tool["output"], tool["toolsCalled"]) == ("found", None)
    assert llm["expectedTools"][0]["inputParameters"] == {"topK": 2}
    assert api.get(f"/v2/spans/{llm['uuid']}") == llm


def test_what_a_trace_states_comes_back(any_api):
    prices = {"costPerInputToken": 0.5, "costPerOutputToken": 2}
    llm = span("s", type="llm", inputTokenCount=4, outputTokenCount=1, status="ERRORED", **prices)
    body = trace(
        input={"q": "안녕"},
        status="ERRORED",
        metadata={"tier": "gold"},
        customer={"id": "acme"},
        thread={"id": "chat", "tags": ["vip"], "metadata": {"channel": "web"}},
        metricsData=[{"name": "Mine", "score": 0.2, "threshold": 0.5}],
        spans=[llm],
    )
    any_api.post("/v2/traces", body)
    any_api.post("/v2/traces", body)
    thread = any_api.get("/v1/threads/chat")
    assert (thread["threadId"], thread["tags"], thread["totalTraces"]) == ("chat", ["vip"], 1)
    (got,) = thread["traces"]
    assert (got["input"], got["status"], got["latency"]) == ('{"q":"안녕"}', "ERRORED", 1000)
    assert (got["metadata"], got["customerId"], got["cost"]) == ({"tier": "gold"}, "acme", 4)
    assert [(each["name"], each["success"]) for each in got["metricsData"]] == [("Mine", False)]
    assert (got["spans"][0]["status"], got["spans"][0]["inputTokenCost"]) == ("ERRORED", 2)


def test_secrets_and_unstorable_characters_are_replaced(any_api):
    body = trace(text="a\x00b \ud800 sk-" + "a" * 30, metadata={"k\x00": float("nan")})
    assert any_api.request("POST", "/v1/traces", content=json.dumps(body)).status_code == 200
    got = any_api.get("/v2/traces/t1")
    assert (hidden(got["input"]), got["metadata"]) == ("a\ufffdb \ufffd §", {"k\ufffd": None})


@pytest.mark.parametrize(
    ("spans", "marks"),
    [
        ([span("r"), span("a", "b"), span("b", "a")], ["parent_cycle"]),
        ([span("a", "gone"), span("b", "a")], ["missing_root"]),
        ([span("a") | times(lasting=-5)], ["absurd_clock"]),
    ],
)
def test_an_odd_trace_is_stored_whole_and_marked(api, spans, marks):
    api.post("/v2/traces", trace(spans=spans))
    run = stored(api, "t1")
    assert (run.marks, len(run.spans)) == (marks, len(spans))


def test_traces_page_in_order_with_ties_and_filters(any_api):
    spans_of_time = [times(100, 50)] * 2 + [times(90, 30), times(85, 5), times(80, 10)]
    for n, start in enumerate(spans_of_time):
        metadata = {"tier": "gold" if n % 2 else "free", "n": n, "beta": n == 4}
        any_api.post(
            "/v2/traces", trace(f"t{n}", metadata=metadata, environment=f"e{n % 2}") | start
        )
    any_api.post("/v2/traces", trace("old", 61 * 86400))
    newest = ["t4", "t3", "t2", "t1", "t0"]
    assert every_page(any_api, "traces") == newest
    assert every_page(any_api, "traces", ascending=True, start="2000-01-01") == [
        "old",
        *newest[::-1],
    ]
    assert every_page(any_api, "traces", sortBy="endedAt") == ["t1", "t0", "t2", "t4", "t3"]
    assert every_page(any_api, "traces", environment="e1") == ["t3", "t1"]
    assert every_page(any_api, "traces", **{"metadata[tier]": "gold", "metadata[n]": 3}) == ["t3"]
    assert every_page(any_api, "traces", **{"metadata[beta]": "true"}) == ["t4"]
    assert [t["uuid"] for t in any_api.get("/v1/traces", page=3, pageSize=2)["traces"]] == ["t0"]
    assert "cursor" in any_api.refused(422, "GET", "/v2/traces?cursor=WyJ4IiwxXQ")
    assert "pageSize" in any_api.refused(422, "GET", "/v2/traces?pageSize=101")


def test_spans_page_and_filter(any_api):
    spans = [
        span("d"),
        span("c", "d", type="LLM", model="m", error="boom") | times(30, lasting=9),
        span("a", "d", type="RETRIEVER", topK=3, embedder="e") | times(20, lasting=5),
    ]
    any_api.post("/v2/traces", trace("t1", 60, spans=spans))
    any_api.post("/v2/traces", trace("t2", 10, spans=[span("b", type="TOOL") | times(5, 2)]))
    for query, expected in [
        ({}, "bacd"),
        ({"sortBy": "name", "ascending": True}, "abcd"),
        ({"sortBy": "duration"}, "cabd"),
        ({"sortBy": "endedAt"}, "bacd"),
        ({"sortBy": "cost"}, "bacd"),
        ({"traceUuid": "t1", "hasError": False}, "ad"),
        ({"type": "SPAN"}, "d"),
        ({"model": "m", "name": "c", "hasError": True}, "c"),
        ({"topK": 3, "embedder": "e"}, "a"),
    ]:
        assert "".join(every_page(any_api, "spans", **query)) == expected, query


def test_threads_page_by_last_activity_or_by_start(any_api):
    for n, (thread, seconds_ago) in enumerate([("a", 90), ("b", 80), ("c", 70), ("a", 10)]):
        any_api.post("/v2/traces", trace(f"t{n}", seconds_ago, threadId=thread))
    any_api.post("/v2/traces", trace("alone"))
    assert every_page(any_api, "threads", "id") == ["a", "c", "b"]
    assert every_page(any_api, "threads", "id", sortBy="createdAt") == ["c", "b", "a"]
    assert every_page(any_api, "threads", "totalTraces") == [2, 1, 1]
    assert [each["uuid"] for each in any_api.get("/v2/threads/a")["traces"]] == ["t0", "t3"]


def test_runs_can_be_searched_and_a_wildcard_is_only_text(any_api):
    for uuid, text in {"t1": "환불은 100% 됩니다", "t2": "x" * 500 + "REFUND"}.items():
        any_api.post("/v2/traces", trace(uuid, text=text))
    with any_api.workspace.store.read() as tx:
        found = {
            text: list_runs(tx, Selection().where(containing(text)), Paging()).items
            for text in ("환불", "%", "refund", "_")
        }
    assert [[run.run_id for run in runs] for runs in found.values()] == [["t1"], ["t1"], ["t2"], []]
    assert len(found["refund"][0].input) == 200
