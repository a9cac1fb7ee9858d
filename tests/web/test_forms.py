"""The pages that change things, over plain HTTP."""

import html
import re
from dataclasses import replace

import pytest

from pentad.metric_collections.custom_metrics import get_custom_metric
from pentad.metric_collections.stored import create_collection, get_collection, list_collections
from pentad.metrics.registry import all_metrics
from pentad.model.collection import Collection, MetricSetting
from pentad.model.selection import Selection
from pentad.production.rules import get_rule, store_rule
from pentad.server.web.words import korean
from pentad.store.projects.datasets import list_datasets
from pentad.store.queue import jobs
from pentad.store.runs.records import load_runs
from tests.support.browser import Visitor
from tests.support.routes import API, route_table, stored_rows

MARKUP = '"><script>alert(1)</script>'
RUNS = b"task_id,input,output,expected\na,2+2,4,4\nb,3+3,7,6\n"


def fields(reply):
    """What the browser would send back, untouched."""
    found = {}
    for tag in re.findall(r"<input [^>]*>", reply.text):
        given = dict(re.findall(r'(\w+)="([^"]*)"', tag))
        if "value" in given and (given["type"] != "checkbox" or " checked" in tag):
            found.setdefault(html.unescape(given["name"]), []).append(html.unescape(given["value"]))
    for name, text in re.findall(r'<textarea [^>]*name="(.*?)"[^>]*>\n(.*?)</', reply.text, re.S):
        found[name] = [html.unescape(text)]
    for name, body in re.findall(r'<select [^>]*name="(.*?)"(.*?)</select>', reply.text, re.S):
        found[name] = re.findall(r'value="([^"]*)" selected', body)
    return found


def blamed(reply, status=422):
    assert reply.status_code == status
    return set(re.findall(r'name="([^"]*)" aria-invalid', reply.text))


def stored(visitor, *settings, name="mine"):
    made = create_collection(visitor.api.workspace, Collection(name=name, metrics=settings))
    return f"/collections/{made.id}"


def upload(visitor, content=RUNS, **typed):
    return visitor.post("/start/upload", typed, files={"file": ("sums.csv", content)})


def test_saving_an_untouched_form_changes_nothing(visitor):
    arguments = {
        "Pattern Match": {"pattern": " [1]\n", "anywhere": True},
        "Prompt Alignment": {"prompt_instructions": ["two\nlines", "one"]},
        "Non-Advice": {"advice_types": ["legal", "medical"]},
        "Json Correctness": {"expected_schema": {"type": "object"}},
        "total_tokens": {"max": 1000},
    }
    settings = [
        MetricSetting(metric=m, arguments=a, sample_rate=0.07) for m, a in arguments.items()
    ]
    odd = {"judge": "openai:x", "activated": False, "hosted": {"evalMode": "a"}}
    path = stored(visitor, *settings, MetricSetting(metric="Bias", strict_mode=True, **odd))
    before = get_collection(visitor.api.workspace, "mine")
    assert visitor.post(path, fields(visitor.get(path))).status_code == 303
    assert get_collection(visitor.api.workspace, "mine") == before


def test_a_refused_collection_keeps_what_was_typed_and_names_each_field(visitor):
    added = visitor.post("/collections/new", {"add": ["Pattern Match", "Bias"], "more": ""})
    wrong = {"name": "", "sample_rate": "150", "bias.threshold": MARKUP, "bias.judge": "command:id"}
    reply = visitor.post("/collections/new", fields(added) | wrong | {"description": "kept"})
    assert blamed(reply) == {*wrong, "patternmatch.argument.pattern"}
    assert (fields(reply)["bias.threshold"], fields(reply)["description"]) == ([MARKUP], ["kept"])
    assert list_collections(visitor.api.workspace) == []


@pytest.mark.parametrize("start", ["mine", "basic"])
def test_the_second_of_two_editors_is_told_and_loses_nothing(visitor, start):
    stored(visitor, MetricSetting(metric="Exact Match"))
    path, workspace = f"/collections/{start}", visitor.api.workspace
    form = fields(visitor.get(path))
    assert visitor.post(path, form | {"exactmatch.threshold": "0.31"}).status_code == 303
    late = visitor.post(path, form | {"description": "second"})
    assert late.status_code == 409 and "0.31" in late.text
    assert get_collection(workspace, start).metrics[0].threshold == 0.31
    assert visitor.post(path, fields(late)).status_code == 303
    assert get_collection(workspace, start).description == "second"


def test_rate_copy_and_delete(visitor):
    path, workspace = (
        stored(visitor, MetricSetting(metric="Bias", sample_rate=0.5)),
        visitor.api.workspace,
    )
    form = fields(visitor.get(path))
    assert visitor.post(f"{path}/rate", {"sample_rate": "20", "revision": "1"}).status_code == 303
    assert "· 10%" in visitor.get("/collections").text
    assert blamed(visitor.post(f"{path}/rate", {"sample_rate": "5", "revision": "1"})) == {
        "sample_rate"
    }
    copy = fields(visitor.get("/collections/new", copy="mine"))
    assert blamed(visitor.post("/collections/new", copy | {"name": "MINE"})) == {"name"}
    visitor.post("/collections/new", copy)
    visitor.post(f"{path}/delete")
    assert [(c.name, c.sample_rate) for c in list_collections(workspace)] == [("mine (copy)", 0.2)]
    gone = visitor.post(path, form | {"description": "not lost"})
    assert gone.status_code == 404 and fields(gone)["description"] == ["not lost"]


def test_criteria_become_a_metric_that_judges_a_pasted_conversation(fake_judge, visitor):
    form = fields(visitor.get("/criteria/new", turns="multi")) | {"name": "Tone"}
    assert blamed(visitor.post("/criteria/new", form | {"rubric": "0-11: x"})) == {
        "criteria",
        "rubric",
    }
    visitor.post("/criteria/new", form | {"criteria": "Be polite.", "rubric": "0-4: no\n5~10: yes"})
    made = get_custom_metric(visitor.api.workspace, "Tone")
    form = fields(visitor.get(f"/criteria/{made.id}"))
    assert visitor.post(f"/criteria/{made.id}", form | {"steps": "Read it."}).status_code == 303
    assert visitor.post(f"/criteria/{made.id}", form).status_code == 422
    typed = {"name": "talk", "turns": "multi", "sample_rate": "100", "add": "Tone"}
    assert visitor.post("/collections/new", typed).status_code == 303
    assert blamed(visitor.post("/collections/talk/try", {"turns": "hello"})) == {"turns"}
    reply = visitor.post("/collections/talk/try", {"turns": "User: hi\n어시스턴트: good\nday"})
    assert "Passed" in reply.text and "Be polite." in fake_judge.prompts[0]
    assert visitor.post(f"/criteria/{made.id}/delete").status_code == 409
    gone = visitor.post("/criteria/deleted", form)
    assert gone.status_code == 404 and fields(gone)["criteria"] == ["Be polite."]


def test_a_pasted_case_names_no_file_and_a_missing_judge_is_explained(visitor):
    case = '{"output": "SELECT 1", "grader": "sql", "database": "x.db"}'
    assert blamed(visitor.post("/collections/basic/try", {"json": case})) == {"json"}
    reply = visitor.post("/collections/rag/try", {"input": "q", "output": "a"})
    assert reply.status_code == 422 and "No judge is set" in reply.text


def test_a_rule_keeps_filters_that_lines_cannot_spell(visitor):
    workspace = visitor.api.workspace
    form = fields(visitor.get("/rules/new", collection="basic")) | {"name": "watch"}
    wrong = {"filters": "enviroment", "target": "thread"}
    assert blamed(visitor.post("/rules/new", form | wrong)) == {"filters", "collection_id"}
    visitor.post("/rules/new", form | {"filters": "environment=prod\nmetadata.tier>=2"})
    rule = get_rule(workspace, "watch")
    form = fields(visitor.get(f"/rules/{rule.id}"))
    assert form["filters"] == ["Environment = prod\nMetadata.tier >= 2"]
    either = replace(rule.filters, operator="OR", groups=rule.filters.groups * 2)
    store_rule(workspace, replace(rule, filters=either))
    assert visitor.post(f"/rules/{rule.id}", form).status_code == 422
    form = fields(visitor.get(f"/rules/{rule.id}")) | {"sample_rate": "25"}
    assert visitor.post(f"/rules/{rule.id}", form).status_code == 303
    assert (get_rule(workspace, "watch").filters, get_rule(workspace, "watch").sample_rate) == (
        either,
        0.25,
    )


def test_an_upload_is_scored_given_a_cause_and_added_to_a_dataset(visitor):
    assert blamed(upload(visitor, b"a,b\n1,2\n", batch="kept")) == {"file"}
    waiting = upload(visitor).headers["location"]
    asked = {"collection": "basic", "batch": "sums"}
    assert "costs nothing" in visitor.post("/collections/apply", asked | {"estimate": ""}).text
    assert visitor.api.drain() == []
    visitor.post("/collections/apply", asked)
    assert visitor.api.drain() == [] and "basic: 2 scored" in visitor.get(waiting).text
    store = visitor.api.workspace.store
    run_id = fields(visitor.get("/review/causes", batch="sums"))["run"][0]
    assert blamed(visitor.post("/review/cause", {"run": run_id, "cause": "luck"})) == {"cause"}
    visitor.post("/review/cause", {"run": run_id, "cause": "Task derailment"})
    assert blamed(visitor.post("/datasets/add-run", {"run": run_id})) == {"dataset"}
    visitor.post("/datasets/add-run", {"run": run_id, "dataset": "hard", "expected": "six"})
    visitor.post("/datasets", {"dataset": "hard"}, files={"file": ("t.csv", b"input\nmore\n")})
    with store.read() as tx:
        assert load_runs(tx, Selection(run_ids=[run_id]))[0].root_cause == "Task derailment"
        assert [(each.alias, each.n_goldens) for each in list_datasets(tx, 1)] == [("hard", 2)]
    assert "six" in visitor.get("/datasets/hard").text


def test_a_new_key_is_shown_once_and_can_be_revoked(visitor):
    reply = visitor.post("/keys", {"name": "ci", "read_only": "on"})
    secret = re.search(r"pentad_[\w-]{43}", reply.text)[0]
    assert secret not in visitor.get("/keys").text + str(reply.headers)
    headers = {"CONFIDENT_API_KEY": secret}
    assert visitor.api.http.get("/v2/traces", headers=headers).status_code == 200
    visitor.post(re.findall(r"/keys/\w+/revoke", reply.text)[-1])
    assert visitor.api.http.get("/v2/traces", headers=headers).status_code == 401


def test_a_failed_job_is_retried_by_its_own_project_only(visitor):
    with visitor.api.workspace.store.write() as tx:
        jobs.enqueue(tx, 1, [jobs.NewJob("unheard of", "k", {})])
    (job,) = visitor.api.drain()
    assert "no job of the kind" in visitor.get("/jobs", status="failed").text
    for someone, said in ((Visitor(visitor.api.other("another")), "0 jobs"), (visitor, "1 job is")):
        someone.post("/jobs/retry", {"id": job.job_id})
        assert said in someone.get("/jobs").text


def test_an_upload_that_stopped_is_retried_from_its_own_page(visitor):
    upload(visitor, RUNS, batch="b")
    visitor.api.drain()
    with visitor.api.workspace.store.write() as tx:
        jobs.enqueue(tx, 1, [jobs.NewJob("unheard of", b, {}, batch_id=b) for b in "bc"])
    before = [job.due_at for job in visitor.api.drain()]
    assert 'name="batch" value="b"' in visitor.get("/jobs/batch", name="b").text
    assert visitor.post("/jobs/retry", {"batch": "b"}).headers["location"] == "/jobs/batch?name=b"
    assert [job.due_at in before for job in visitor.api.drain()] == [False, True]


def fill_project(visitor, text):
    """Returns a body that names everything stored, and the ids that a path could hold."""
    upload(visitor, RUNS + f"c,{text},{text},x\n".encode(), batch=text)
    visitor.api.drain()
    run_id = fields(visitor.get("/review/causes"))["run"][0]
    body = {"name": text, "description": text, "criteria": text, "shown": "input", "note": text}
    body |= {"sample_rate": "50", "add": text, "collection_id": text, "dataset": text}
    body |= {"run": run_id, "run_id": run_id, "verdict": "pass", "cause": "Step repetition"}
    body |= {"batch": text, "collection": text, "revision": "1"}
    for path in ("/criteria/new", "/collections/new", "/datasets/add-run", "/keys"):
        assert visitor.post(path, body).status_code < 400, path
    body["collection_id"] = get_collection(visitor.api.workspace, text).id
    assert visitor.post("/rules/new", body).status_code == 303
    rows = stored_rows(visitor.api.workspace.store)
    return body, [
        row["id"]
        for table in ("collections", "custom_metrics", "datasets", "keys")
        for row in rows[table]
    ] + [get_rule(visitor.api.workspace, text).id]


def pages(visitor, method, ids):
    ours = (
        "/collections",
        "/criteria",
        "/rules",
        "/review",
        "/start",
        "/datasets",
        "/keys",
        "/jobs",
    )
    routes = [route for route in route_table(visitor.api.http.app) if not API.match(route.path)]
    routes = [route for route in routes if route.method == method and route.path.startswith(ours)]
    return list(dict.fromkeys(route.to(each) for route in routes for each in ids))


def test_nothing_changes_without_the_token_the_right_or_the_project(visitor):
    body, ids = fill_project(visitor, "private-4711")
    body[f"cause-{body['run']}"] = "1.1"
    reader, stranger = (
        Visitor(visitor.api.other(read_only=True)),
        Visitor(visitor.api.other("other")),
    )
    before = stored_rows(visitor.api.workspace.store)
    for path in pages(visitor, "POST", ids):
        assert visitor.post(path, body | {"csrf": ""}).status_code == 403, path
        assert reader.post(path, body).status_code == 403, path
        if any(each in path for each in ids) or "run" in path or "/review" in path:
            reply = stranger.post(f"{path}?subject=grader", body)
            assert reply.status_code == 404, path
    for path in pages(visitor, "GET", ids):
        assert "private-4711" not in stranger.get(path, subject="grader", copy=ids[0]).text, path
    assert stored_rows(visitor.api.workspace.store) == before


def test_markup_and_huge_strings_stay_text(visitor):
    name = "<script>alert(1)</script>"
    body, ids = fill_project(visitor, name)
    shown = 0
    for path in pages(visitor, "GET", ids):
        reply = visitor.get(path, subject="grader", batch=name, name=name)
        assert reply.status_code in (200, 404) and name not in reply.text, path
        shown += html.escape(name) in reply.text
    assert shown >= 15
    names = [*body, "metric", "output", "json", "filters", "rubric", "id", "columns", "stage"]
    for odd in (MARKUP, "9" * 120_000, "\0"):
        for path in pages(visitor, "POST", ["basic"]):
            reply = visitor.post(f"{path}?subject=grader", files=dict.fromkeys(names, (None, odd)))
            assert reply.status_code < 500 and MARKUP not in reply.text, path


def test_the_named_metrics_are_described_in_korean():
    named = [each for each in all_metrics() if each.builtin and each.needs != ("run",)]
    assert [each.name for each in named if each.description not in korean()] == []


def test_a_judged_metric_is_labelled_without_its_verdict(fake_judge, visitor):
    fake_judge.respond = lambda call: {"reason": "telltale", "score": 9}
    visitor.post("/criteria/new", {"name": "Tone", "criteria": "Be kind.", "shown": "input"})
    visitor.post("/collections/new", {"name": "kind", "sample_rate": "100", "add": "Tone"})
    upload(visitor, collection="kind")
    assert visitor.api.drain() == []
    path = "/review/label?batch=sums&subject=Tone"
    for verdict in ("pass", "fail"):
        page = visitor.get(path)
        assert "Be kind." in page.text and "telltale" not in page.text
        assert visitor.post(path, fields(page) | {"verdict": verdict}).status_code == 303
    rates = re.findall(r'id="t[pn]r">\s*<strong>(.*?)%', visitor.get(path).text)
    assert list(map(float, rates)) == [100, 0]
