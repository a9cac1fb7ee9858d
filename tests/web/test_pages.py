import re

import pytest

from pentad.board.findings import CHECKS
from pentad.formats.read import read_files
from pentad.ingest.batch import ingest_batch
from pentad.review.evidence import Evidence
from pentad.review.labels import save_label
from tests.support.boards import attempts, called, said, store_batch, store_scores
from tests.support.browser import Visitor
from tests.support.pages import cited_run, links
from tests.support.routes import trace


def listed(visitor, path="/runs", **query):
    reply = visitor.get(path, **query)
    assert reply.status_code == 200
    return re.findall(r'<th scope="row"><a href="/runs/[^"]+">([^<]+)</a>', reply.text)


def test_every_link_of_a_board_leads_somewhere(any_api):
    visitor, workspace = Visitor(any_api), any_api.workspace
    rows = [cited_run("a", team="x"), cited_run("a", expected="1912"), cited_run("b", team="y")]
    store_batch(workspace, rows, "a/b & c?")
    store_scores(workspace, "a/b & c?", "Tone", [0.9, "error", 0.1])
    any_api.post("/v1/traces", trace())
    (board,) = links(visitor.get("/batches"), "/batches/")
    found = links(visitor.get(board, by="team"), "/runs") + links(
        visitor.get("/production"), "/runs"
    )
    assert len(found) > 30
    assert [link for link in found if visitor.get(link).status_code != 200] == []
    assert listed(visitor, batch="a/b & c?", metric="Tone") == ["a #2", "b #1", "a #1"]


def test_a_number_leads_to_exactly_its_runs(visitor):
    rows = [
        {"task_id": "fine", "success": True, "team": "x", "events": called("fetch", "a page")},
        {"task_id": "bad", "success": False, "team": "x", "events": called("fetch", "Error 1")},
        {"task_id": "worse", "success": False},
    ]
    store_batch(visitor.api.workspace, rows)
    assert listed(visitor, batch="b", figure="pass_at_1") == ["bad #1", "worse #1"]
    assert listed(visitor, batch="b", figure="pass_at_1", by="team", key="x") == ["bad #1"]
    assert listed(visitor, batch="b", by="team") == ["worse #1"]
    assert listed(visitor, batch="b", tool="fetch") == ["bad #1"]
    assert listed(visitor, batch="b", finding="flaky_tasks") == []
    assert listed(visitor, result="passed") == ["fine #1"]
    assert listed(Visitor(visitor.api.other("another")), batch="b", tool="fetch") == []


def test_runs_are_searched_in_korean_and_paged_without_gaps(visitor):
    rows = attempts(*["0"] * 60)
    rows[7]["input"] = "천문대는 어디에 있나요?"
    store_batch(visitor.api.workspace, rows)
    assert listed(visitor, q="천문대") == ["t7 #1"]
    for first in ("/runs?batch=b", "/runs?batch=b&figure=pass_at_1"):
        (second,) = links(visitor.get(first), first + "&")
        pages = listed(visitor, first) + listed(visitor, second)
        assert sorted(pages) == sorted(f"t{number} #1" for number in range(60))


def test_a_long_run_is_paged_and_its_failure_can_be_found(visitor):
    events = [said(f"agent{at % 3}", f"step {at}") for at in range(4998)]
    events[4000:4000] = called("pay", "Error: declined")
    store_batch(visitor.api.workspace, [{"task_id": "long", "events": events}])
    page = visitor.get("/runs/b/long").text
    assert page.count('<details id="step-') == 200 and len(page) < 400_000
    assert "?page=21#step-4001" in page
    problems = visitor.get("/runs/b/long", show="problems").text
    assert problems.count('<details id="step-') == 1 and "Error: declined" in problems


def test_an_empty_project_has_every_page_and_no_figure(visitor):
    assert visitor.get("/").headers["location"] == "/start"
    for path in ("/batches", "/production", "/runs", "/threads", "/compare"):
        reply = visitor.get(path)
        assert reply.status_code == 200 and 'class="empty"' in reply.text, path


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/batches/c", 404, "There is no batch"),
        ("/batches/b?by=tem", 422, "Did you mean"),
        ("/runs/nothing", 404, "nothing"),
        ("/runs?since=soon", 422, "24h"),
        ("/runs?cursor=x", 422, "cursor"),
        ("/runs?page=0", 422, "page"),
        ("/compare?a=b&b=c", 404, "There is no batch"),
        ("/nowhere", 404, "No page has this address"),
    ],
)
def test_a_bad_address_gets_a_page_that_says_why(visitor, path, status, message):
    store_batch(visitor.api.workspace, attempts("1"))
    reply = visitor.get(path)
    assert reply.status_code == status and message in reply.text and "<main" in reply.text


def test_the_tau_bench_board_shows_its_known_figures(visitor, shared):
    workspace = visitor.api.workspace
    path = shared / "data/tau/tau-bench-gpt-4o-airline.json.gz"
    ingest_batch(workspace, read_files([path], workspace.settings), "tau")
    page = visitor.get("/batches/tau").text
    assert "k = 1: 42.0%" in page and "k = 4: 20.0%" in page and "k = 4: 72.0%" in page
    assert "Not measured. Needs token counts and a success." in page


def test_every_finding_is_told_in_korean_with_its_numbers(visitor):
    workspace = visitor.api.workspace
    spaced = {"task_id": "s", "output": "a+b", "expected": "a + b", "grader": "exact"}
    store_batch(workspace, [cited_run("a"), cited_run("a", expected="1912"), spaced], "one")
    store_batch(workspace, [{"output": "So [1].", "events": called("search", "[]")}], "two")
    headers, told = {"Accept-Language": "ko"}, []
    for batch in ("one", "two"):
        page = visitor.request("GET", f"/batches/{batch}", headers).text
        told += re.findall(r'class="finding">.*?</div>\s*<p>(.*?)</p>', page, re.DOTALL)
    assert len(told) == len(CHECKS) and all(re.search("[가-힣]", said) for said in told)
    assert "과제 2개 중 1개는 시도마다" in " ".join(told)


def test_a_board_shows_causes_and_the_rate_that_labels_correct(visitor):
    workspace = visitor.api.workspace
    rows = attempts(*"1111100000")
    rows[-1] |= {"root_cause": "Step Repetition"}
    selection = store_batch(workspace, rows)
    store_scores(workspace, "b", "Tone", [0.9] * 5 + [0.1] * 5)
    for item in Evidence(workspace, selection).next_items("Tone", count=10):
        save_label(workspace, "Tone", True, run_id=item.run_id, sampled=True)
    page = visitor.get("/batches/b")
    assert "100.0% by your labels" in page.text
    (link,) = [link for link in links(page) if "cause=" in link]
    assert listed(visitor, link) == ["t9 #1"]
