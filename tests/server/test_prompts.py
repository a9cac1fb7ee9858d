from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pentad.prompts.wording import difference
from tests.support import otlp
from tests.support.browser import follow
from tests.support.clients import run_with_clients
from tests.support.routes import trace
from tests.support.server import in_process, with_settings

ONE = "/v2/prompts/support"


def push(api, text, **more):
    return api.post("/v2/prompts", {"alias": "support", "text": text, **more})


def test_edits_at_once_all_survive_and_a_repeat_makes_no_version(any_api):
    with ThreadPoolExecutor(6) as editors:
        made = list(editors.map(lambda n: push(any_api, f"Edit {n}"), range(6)))
    texts = {any_api.get(f"{ONE}/versions/{each['version']}")["text"] for each in made}
    assert len(texts) == len(any_api.get(f"{ONE}/commits")["commits"]) == 6
    newest = any_api.get(f"{ONE}/commits/latest")
    assert push(any_api, newest["text"])["version"] == newest["version"] == "00.00.06"
    assert push(any_api, "Other", branch="try")["version"] == "00.00.07"
    assert any_api.get(f"{ONE}/versions/latest")["version"] == "00.00.06"
    assert any_api.other("another").refused(404, "GET", f"{ONE}/versions/1")


def test_a_prompt_comes_back_as_it_was_written_or_is_refused(any_workspace):
    text = "Mail help@example.com about {{topic}}.\r\n비밀번호: {{password}}"
    with in_process(with_settings(any_workspace, masking={"emails": True})) as api:
        push(api, text, interpolationType="MUSTACHE")
        pulled = api.get(f"{ONE}/versions/v1")
        assert (pulled["text"], pulled["variables"]) == (text, ["topic", "password"])
        leaky = {"alias": "support", "text": "Use sk-proj-" + "Ab1x" * 8}
        assert "looks like a secret (key)" in api.refused(422, "POST", "/v2/prompts", leaky)


@pytest.mark.parametrize(
    ("status", "method", "path", "body", "says"),
    [
        (422, "POST", "/v2/prompts", {"alias": "a"}, "either text or messages"),
        (422, "POST", "/v2/prompts", {"alias": " ", "text": "a"}, "name needs"),
        (413, "POST", "/v2/prompts", {"alias": "a", "text": "a" * 2**21}, "Shorten it"),
        (404, "GET", f"{ONE}/labels/production", None, "no label 'production'"),
        (404, "GET", f"{ONE}/versions/2", None, "It has 00.00.01"),
        (404, "PUT", f"{ONE}/labels/production", {"version": "x"}, "no version 'x'"),
        (409, "POST", f"{ONE}/branches", {"name": "main"}, "already"),
        (422, "DELETE", f"{ONE}/branches/main", None, "cannot be renamed or deleted"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_done_is_said(api, status, method, path, body, says):
    push(api, "Hello")
    assert says in api.refused(status, method, path, body)


def test_a_trace_counts_for_the_version_that_one_of_its_spans_names(any_api):
    push(any_api, "One")
    commit = push(any_api, "Two")["hash"]
    both = trace("both")
    [span] = both["spans"]
    both["spans"] = [
        span | {"promptAlias": "support", "promptVersion": "00.00.01", "promptCommitHash": commit},
        span | {"uuid": "other", "promptAlias": "router", "promptVersion": "00.00.02"},
    ]
    any_api.post("/v2/traces", both)
    named = {"confident.span.prompt_alias": "support", "confident.span.prompt_commit_hash": commit}
    otlp.send(any_api, otlp.span(1, None, named))
    for version, run_id in (("00.00.01", "both"), ("00.00.02", otlp.trace_id(1))):
        found = any_api.get("/api/runs", production=1, where=f"Prompt = support@{version}")
        assert [run["run_id"] for run in found["runs"]] == [run_id]


@pytest.mark.parametrize("words", [5, 5000])
def test_a_difference_holds_both_texts_whole(words):
    old = "\n".join(f"line {n}" for n in range(words))
    new = old.replace("line 3", "row 3")
    found = difference(old, new)
    assert "".join(text for kind, text in found if kind != "added") == old
    assert "".join(text for kind, text in found if kind != "removed") == new


def test_the_real_clients_versions_are_compared_on_the_page(site, open_tab):
    done = run_with_clients(site, Path(__file__).with_name("prompt_clients.py"))
    assert done.returncode == 0, done.stderr[-3000:]
    assert len(site.get("/v2/test-runs")["testRuns"]) == 4
    tab = open_tab().sign_in()
    tab.page.get_by_role("link", name="Prompts").click()
    tab.page.get_by_role("link", name="support").click()
    assert "guess" in "".join(tab.page.locator("ins").all_inner_texts())
    assert "word" in "".join(tab.page.locator("del").all_inner_texts())
    said = tab.page.locator("main").inner_text()
    assert "00.00.02 (20 traces) was compared with 00.00.01 (20 traces)" in said
    live = tab.page.get_by_role("group", name="In production")
    assert "worse" in live.get_by_role("row", name="Pass rate").first.inner_text()
    tested = tab.page.get_by_role("group", name="In test runs")
    assert "100.0% 0.0%" in " ".join(
        tested.get_by_role("row", name="Pass rate").inner_text().split()
    )
    tab.audit()
    here = tab.page.url
    follow(tab, "Traces of 00.00.01")
    assert "20" in tab.says()
    [used, *_] = site.get("/api/runs", production=1, where="Prompt = support@00.00.02")["runs"]
    for path in (
        f"/runs/{used['run_id']}",
        f"/batches/{site.get('/v2/test-runs')['testRuns'][2]['id']}",
    ):
        tab.goto(path)
        follow(tab, "Prompt support, 00.00.02")
        assert tab.page.url.startswith(here)

    tab.page.get_by_role("button", name="Move back to 00.00.01").click()
    assert site.get(f"{ONE}/labels/production")["version"] == "00.00.01"
    tab.page.get_by_role("textbox", name="Text").fill("Answer <b>kindly</b>: {question}")
    tab.page.get_by_role("button", name="Save").click()
    assert "<b>kindly</b>" in tab.page.locator(".difference").inner_text()
    assert site.get(f"{ONE}/labels/production")["version"] == "00.00.01"
