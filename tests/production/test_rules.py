from pentad.model.run import Span
from pentad.store.schema.judging import rules
from tests.support.production import arrive, trace
from tests.support.routes import collection

RULES = "/v2/evaluation-rules"


def body(name="watch", **more):
    return {"name": name, "dataModel": "TRACE", "metricCollectionId": "tools"} | more


def one(category, condition, value, key=None):
    part = {"category": category, "condition": condition, "value": value, "key": key}
    return {"operator": "AND", "groups": [{"operator": "AND", "filters": [part]}]}


def test_a_rule_is_created_edited_listed_and_deleted_with_its_collection(any_api):
    tools = any_api.post("/v2/metric-collections", collection())
    filters = one("Environment", "Is", "production")
    made = any_api.post(RULES, body(dataModel="SPAN", spanType="LLM", filters=filters))
    path = f"{RULES}/{made['id']}"
    got = any_api.get(path)
    assert (got["metricCollectionId"], got["filters"]) == (tools["id"], filters)
    assert (got["enabled"], got["sampleRate"], got["overwriteEvals"]) == (True, 1, False)

    any_api.put(path, {"dataModel": "TRACE", "sampleRate": 0.25})
    got = any_api.get(path)
    assert (got["spanType"], got["sampleRate"], got["filters"]) == (None, 0.25, filters)
    assert any_api.put(path, {"filters": None})["filters"] is None

    any_api.post(RULES, body("second", dataModel="SPAN"))
    assert [rule["name"] for rule in any_api.get(RULES)["evaluationRules"]] == ["second", "watch"]
    assert any_api.get(RULES, dataModel="SPAN")["totalEvaluationRules"] == 1
    any_api.other("elsewhere").refused(404, "GET", path)
    any_api.delete(f"{RULES}/second")
    any_api.delete("/v2/metric-collections/tools")
    assert any_api.get(RULES)["evaluationRules"] == []


def test_a_reply_counts_recent_matches_and_can_be_sent_back(api):
    api.post("/v2/metric-collections", collection())
    arrive(api.workspace, trace(environment="live"), trace("t2"))
    made = api.post(RULES, body(filters=one("environment", "is", "live")))
    assert (made["recentMatches"], made["recentItems"]) == (1, 2)
    other = api.post(RULES, made | {"name": "other"})
    assert api.put(f"{RULES}/other", made | {"name": "renamed"})["id"] == other["id"] != made["id"]


def test_a_filter_that_would_now_be_refused_keeps_its_meaning_and_can_be_switched_off(api):
    api.post("/v2/metric-collections", collection())
    api.post(RULES, body())
    arrive(api.workspace, trace(name='"x"', latency_ms=250), trace("t2", name="x", latency_ms=250))
    old = one("Name", "Is", '"x"')
    old["groups"] += one("Latency", "Contains", "25")["groups"]
    with api.workspace.store.write() as tx:
        tx.execute(rules.update().values(filters=old))
    saved = api.put(f"{RULES}/watch", {"enabled": False})
    assert (saved["filters"], saved["recentMatches"]) == (old, 1)


def test_a_rule_that_could_not_work_is_refused(api):
    api.post("/v2/metric-collections", collection())
    api.post(RULES, body())
    threads = {"dataModel": "THREAD", "metricCollectionId": "chat"}  # a built-in collection
    api.post(RULES, body("threads", **threads))
    api.post(RULES, body("off", enabled=False, **threads))
    for status, changes, said in [
        (409, {"name": "WATCH"}, "already"),
        (409, threads, "uses this collection already"),
        (422, {"dataModel": "THREAD"}, "multi-turn"),
        (422, {"metricCollectionId": "chat"}, "single-turn"),
        (404, {"metricCollectionId": "tols"}, "Did you mean 'tools'"),
        (422, {"sampleRate": 1.5}, "sampleRate: it must be at most 1"),
        (422, {"spanType": "LLM"}, "span type"),
        (422, {"threadTimelimit": 120}, "thread rule"),
        (422, {"threadTimelimit": 0}, "1 or more"),
        (422, {"dataModel": "RUNS"}, "TRACE, SPAN or THREAD"),
        (422, {"filters": []}, "filters: [] is not an object"),
        (422, {"filters": {"groups": [{"filters": [3]}]}}, "groups[0].filters[0]: 3 is not"),
        (422, {"filters": {"operator": "XOR", "groups": []}}, "filters.operator"),
        (422, {"filters": one("Latency", "Has changed from", 5)}, "not offered"),
        (422, {"filters": one("Tags", "Is one of", [])}, "a list"),
        (422, {"name": " "}, "name"),
        (422, {"filters": one("Enviroment", "Is", "a")}, "Did you mean 'Environment'"),
    ]:
        assert said in api.refused(status, "POST", RULES, body("new") | changes)
    api.refused(409, "PUT", f"{RULES}/off", {"enabled": True})
    assert api.get(RULES)["totalEvaluationRules"] == 3


def test_rules_from_the_command_line(cli, workspace):
    arrive(workspace, trace(tags=["vip"], spans=[Span(kind="llm", span_id="a")]), trace("t2"))
    made = cli("rules", "create", "vips", "spans", "--collection", "basic", "--where", "tags=vip")
    assert "Recent spans that match: 1 of 1." in made.stdout, made.stderr
    assert cli("rules", "edit", "vips", "--sample-rate", "0.1").returncode == 0
    assert "vips spans basic 10% Tags = vip" in " ".join(cli("rules", "list").stdout.split())
    wrong = cli("rules", "create", "x", "traces", "--collection", "basic", "--where", "vip")
    assert wrong.returncode == 2 and "--where 'vip': it needs one of the signs" in wrong.stderr
    assert cli("rules", "delete", "vips").returncode == 0
    assert "no rule" in cli("rules", "list").stdout
