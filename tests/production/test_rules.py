import pytest

from pentad.evaluation.production.filters import Item, checked_filters, filters_from_lines, matcher
from pentad.model.errors import InputError
from pentad.model.run import Span, ToolCall
from tests.support.production import trace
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
        (422, {"sampleRate": 1.5}, "0 to 1"),
        (422, {"spanType": "LLM"}, "span type"),
        (422, {"threadTimelimit": 120}, "thread rule"),
        (422, {"name": " "}, "name"),
        (422, {"filters": one("Enviroment", "Is", "a")}, "Did you mean 'Environment'"),
    ]:
        assert said in api.refused(status, "POST", RULES, body("new") | changes)
    api.refused(409, "PUT", f"{RULES}/off", {"enabled": True})
    assert api.get(RULES)["totalEvaluationRules"] == 3


@pytest.mark.parametrize(
    ("filters", "said"),
    [
        ([], "give an object"),
        ({"groups": [{"filters": [3]}]}, r"groups\[0\].filters\[0\]"),
        ({"operator": "XOR", "groups": []}, "operator"),
        (one("Star Rating", "Is", 5), "not offered"),
        (one("Latency", "Has changed from", 5), "not offered"),
        (one("Latency", "Is less than", "soon"), "a number"),
        (one("Latency", "Is between", [1]), "two numbers"),
        (one("Name", "Is less than", 3), "no number"),
        (one("Metadata", "Is", "a"), "needs a key"),
        (one("Status", "Is", "fine"), "SUCCESS, ERRORED"),
        (one("Tags", "Is one of", []), "a list"),
        (one("Trace Count", "Is", 2), "thread's"),
    ],
)
def test_a_filter_that_means_nothing_is_refused(filters, said):
    with pytest.raises(InputError, match=said):
        checked_filters(filters, "run")


LLM = Span(kind="llm", span_id="a", name="generate", model_name="m1", latency_ms=40)
TRACE = trace(
    name="Checkout",
    environment="production",
    tags=["vip", "eu"],
    latency_ms=250,
    metadata={"tier": 2, "code": "007", "plan": {"paid": True}},
    tools_called=[ToolCall("search")],
    spans=[LLM, Span(kind="tool", span_id="b", tool_error="refused")],
)


@pytest.mark.parametrize(
    ("line", "holds"),
    [
        ("environment=production", True),
        ("environment=Production", False),
        ("environment!=production", False),
        ("user_id!=ana", True),
        ("user id=ana", False),
        ("name~CHECK", True),
        ("name!~check", False),
        ("tags=vip", True),
        ("tags!=vip", False),
        ("latency>250", False),
        ("latency>=250", True),
        ("metadata.tier=2.0", True),
        ("metadata.tier<2", False),
        ("metadata.code=7", False),
        ("metadata.plan.paid=true", True),
        ("metadata.absent<5", False),
        ("model=m1", True),
        ("span-status=errored", True),
        ("status=errored", False),
        ("tools called=search", True),
    ],
)
def test_a_typed_filter_on_a_trace(line, holds):
    assert matcher(checked_filters(filters_from_lines([line]), "run"))(Item([TRACE])) is holds


def test_lists_groups_spans_and_threads():
    def holds(filters, runs=(TRACE,), span=None, target="run"):
        return matcher(checked_filters(filters, target))(Item(runs, span))

    assert holds(one("Tags", "Contains only", ["vip", "eu", "us"]))
    assert not holds(one("Tags", "Contains only", ["vip"]))
    assert not holds(one("Tags", "Is not one of", ["us", "eu"]))
    assert holds(one("User Id", "Is empty", "")) and holds(one("Tags", "Is not empty", ""))
    slow = one("Latency", "Is between", ["100", "300"])
    assert holds(slow) and not holds(slow, span=LLM)
    assert holds(one("Environment", "Is", "production"), span=LLM)
    assert not holds(one("Span Status", "Is", "ERRORED"), span=LLM)
    groups = slow["groups"] + one("Tags", "Has", "us")["groups"]
    assert holds({"operator": "OR", "groups": groups})
    assert not holds({"operator": "AND", "groups": groups})
    thread = [trace("first"), TRACE]
    assert holds(one("Tags", "Has", "vip"), thread, target="thread")
    assert not holds(one("Trace Count", "Is greater than", 2), thread, target="thread")


def test_rules_from_the_command_line(cli):
    made = cli("rules", "create", "vips", "spans", "--collection", "basic", "--where", "tags=vip")
    assert made.returncode == 0, made.stderr
    assert cli("rules", "edit", "vips", "--sample-rate", "0.1").returncode == 0
    assert "vips spans basic 10% Tags is vip" in " ".join(cli("rules", "list").stdout.split())
    wrong = cli("rules", "create", "x", "traces", "--collection", "basic", "--where", "vip")
    assert wrong.returncode == 2 and "environment=production" in wrong.stderr
    assert cli("rules", "delete", "vips").returncode == 0
    assert "no rule" in cli("rules", "list").stdout
