"""Every route of the application, and a project with something stored behind each of them.

The checks of access and of bad input are built on these, so they cover a new route by
themselves. A route that addresses a new kind of thing needs one more request in `seed`.
"""

import re
from dataclasses import asdict
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

from fastapi.routing import iter_route_contexts

from pentad.alerts.alert import Alert
from pentad.store.projects import alerts
from pentad.store.schema import metadata

PRIVATE = "private-4711"  # in every text that `seed` stores, and in no id
TOOLS = [{"name": "search", "inputParameters": {"topK": 2}}]
API = re.compile(r"/(v\d|api)/")


class Route(NamedTuple):
    method: str
    path: str  # as in the OpenAPI document: /v2/traces/{uuid}

    def to(self, *values):
        """With these values for its parameters; the last one serves for any further ones."""
        left = [quote(str(value), safe="") for value in values]
        return re.sub(r"{\w+}", lambda _: left.pop(0) if len(left) > 1 else left[0], self.path)


def route_table(app):
    """Those that delete come last."""
    found = [
        Route(method, route.path_format.replace("{version}", version))
        for route in iter_route_contexts(app.routes)
        for method in sorted((route.methods or {"GET"}) - {"HEAD"})
        for version in "12"
    ]
    return sorted(dict.fromkeys(found), key=lambda route: route.method == "DELETE")


def times(seconds_ago=60, lasting=1):
    start = datetime.now(UTC) - timedelta(seconds=seconds_ago)
    end = start + timedelta(seconds=lasting)
    return {"startTime": start.isoformat(), "endTime": end.isoformat()}


def collection(name="tools", *metrics, **more):
    settings = [{"metric": {"name": metric}} for metric in metrics or ["Tool Correctness"]]
    return {"name": name, "metricSettings": settings, **more}


def case(text="q", **more):
    return {"input": text, "actualOutput": "a", "toolsCalled": TOOLS, "expectedTools": TOOLS} | more


def trace(uuid="t1", seconds_ago=60, text="q", **more):
    fields = {"input": text, "output": "a", "toolsCalled": TOOLS, "expectedTools": TOOLS}
    fields |= times(seconds_ago)
    span = {"uuid": f"{uuid}-llm", "type": "LLM", "name": "generate", **fields}
    return {"uuid": uuid, "spans": [span], **fields, **more}


def seed(api):
    """Returns the bodies that were sent, and one more that names everything stored."""
    sent = []

    def post(path, body):
        sent.append((path, body))
        return api.post(path, body)

    judged = {"criteria": PRIVATE, "evaluationParams": ["actualOutput"]}
    post("/v2/metrics", {"name": "tone", **judged})
    made = post("/v2/metric-collections", collection(description=PRIVATE))
    post("/v2/metric-collections", collection("chat", "Turn Relevancy", multiTurn=True))
    evaluation = {"metricCollection": "tools", "identifier": "nightly"}
    test_run = post("/v2/evaluate", evaluation | {"testCases": [case(PRIVATE)]})
    result = {"name": "Mine", "score": 1, "success": True, "reason": PRIVATE}
    scored = case(PRIVATE, order=0, metricsData=[result], trace=trace("t0"))
    post("/v1/test-run", {"testCases": [scored], "testPassed": 1})
    post("/v1/traces", trace(text=PRIVATE, threadId="chat1", metricsData=[result]))
    post("/v2/evaluate/traces/t1", {"metricCollection": "tools"})
    post("/v2/prompts", {"alias": "helper", "text": PRIVATE})
    api.put("/v2/prompts/helper/labels/helper", {"version": "1"})
    offered = {route.path for route in route_table(api.http.app)}
    rule = {"name": "watch", "dataModel": "TRACE", "metricCollectionId": made["id"]}
    note = {"traceUuid": "t1", "fieldType": "THUMBS_RATING", "value": 1, "explanation": PRIVATE}
    for path, body in {
        "/v2/datasets": {"alias": "golden", "goldens": [case(PRIVATE)], "finalized": True},
        "/v2/annotations": note,
        "/v2/evaluation-rules": rule | {"description": PRIVATE},
    }.items():
        if path in offered:
            post(path, body)
    _seed_alert(api.workspace)
    assert api.drain() == []
    naming = {"metricCollection": "tools", "testRunId": test_run["id"], "testCases": [case()]}
    return sent, trace("t2") | naming | rule | note | {"explanation": "mine"}


def _seed_alert(workspace):
    """Not by a request, which needs a channel. It is not due, so no check changes its row."""
    spec = asdict(Alert(name="hush", kind="silence", window="1h", where=[f"tags={PRIVATE}"]))
    with workspace.store.write() as tx:
        alerts.insert_alert(tx, workspace.project_id, "hush", spec)
        alerts.postpone(tx, alerts.load_alerts(tx, workspace.project_id)[0], 3600)


def stored_rows(store):
    with store.read() as tx:
        return {
            table.name: [
                dict(row)
                for row in tx.execute(table.select().order_by(*table.primary_key)).mappings()
            ]
            for table in metadata.sorted_tables
        }


def stored_ids(store):
    """Whatever a path could name: the ids and names in every table but that of the keys."""
    naming = re.compile(r"id|name|key|alias|version|(run|span|thread|job)_id")
    found = (
        str(value)
        for table, rows in stored_rows(store).items()
        for row in rows
        for column, value in row.items()
        if value and naming.fullmatch(column) and table not in ("keys", "projects")
    )
    return list(dict.fromkeys(found))
