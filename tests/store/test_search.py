"""PostgreSQL's search index changes no result."""

import random
import unicodedata
from contextlib import closing

import pytest
import sqlalchemy as sa

from pentad.jobs.upkeep import Upkeep
from pentad.model.filter import Condition, Filter, Group, containing
from pentad.model.run import Span
from pentad.store.engine.paging import EVERYTHING
from pentad.store.runs import arrivals, search
from pentad.store.runs.listing import list_runs, list_threads
from pentad.store.runs.records import put_spans
from pentad.store.schema.runs import runs
from pentad.workspace import open_workspace
from tests.support.first_release import put_first_release
from tests.support.postgres import execute
from tests.support.production import arrive, trace

TEXTS = [
    *(
        "환불 요청을 접수했습니다",
        unicodedata.normalize("NFD", "배송이 늦어요"),
        "GPT로 요약",
        "東京都",
    ),
    *("Die Straße", "STRASSE 5", "ΟΔΟΣ οδος", "Возврат ДЕНЕГ", "École", "100% a_b\\c/d", "ok 😀!"),
    *("Refund my ORDER", "line\nbreak", '{"key": [1]}', "x"),
]


@pytest.fixture(autouse=True)
def always_by_the_index(monkeypatch):
    monkeypatch.setattr(search, "SAMPLE", 0)


@pytest.fixture
def space(postgres_url):
    workspace = open_workspace(db=postgres_url)
    with closing(workspace.store):
        yield workspace


def found(workspace, filter):
    with workspace.store.read() as tx:
        listed = list_runs(tx, workspace.traces.where(filter), EVERYTHING).items
        threads = list_threads(tx, workspace.traces, EVERYTHING, where=filter).items
    return sorted(run.run_id for run in listed), sorted(each.thread_id for each in threads)


def candidates(workspace, text):
    with workspace.store.read() as tx:
        query = sa.select(runs.c.run_id).where(
            search.narrowed(tx, workspace.traces.where(containing(text)))
        )
        return sorted(tx.scalars(query))


def traffic(pick):
    def with_text_in(place, text, number):
        fields = {
            "tags": {"tags": ["t", text]},
            "error": {"spans": [Span(kind="llm", error=text)]},
            "tool": {"spans": [Span(kind="tool", tool_name=text, tool_error=pick.choice(TEXTS))]},
        }.get(place, {place: text})
        return trace(f"{place}-{number}", **{"thread_id": f"s{number}"} | fields)

    places = ["input", "output", "name", "user_id", "tags", "error", "tool"]
    return [with_text_in(place, text, n) for place in places for n, text in enumerate(TEXTS)]


def test_results_are_sqlites_before_and_after_indexing(space, workspace):
    pick = random.Random(3)

    def condition():
        text = pick.choice(TEXTS)
        part = text[pick.randrange(len(text)) :][: pick.randint(1, 7)]
        change = pick.choice([str, str.upper, str.lower, lambda t: unicodedata.normalize("NFC", t)])
        return Condition(
            category=pick.choice(["Text", "Text", "Input", "Output", "Trace Name"]),
            condition=pick.choice(["Contains"] * 5 + ["Does not contain"]),
            value=pick.choice([change(part), change(part), [change(part), pick.choice(TEXTS)]]),
        )

    def group():
        return Group(operator=pick.choice(["AND", "OR"]), filters=[condition(), condition()])

    filters = [containing(text) for text in ("환불", "배송", "strasse", "ß", "T로", "οδοσ")]
    filters += [Filter.of(condition()) for _ in range(50)]
    filters += [Filter(operator=join, groups=[group(), group()]) for join in ["AND", "OR"] * 8]
    for each in (space, workspace):
        arrive(each, *traffic(random.Random(1)))
    expected = [found(workspace, each) for each in filters]
    assert all(ids for ids, _ in expected[:6])
    assert [found(space, each) for each in filters[:6]] == expected[:6]
    Upkeep(space).index()
    assert [found(space, each) for each in filters] == expected


def test_the_index_rules_runs_out_and_follows_every_change(space, postgres_url, monkeypatch):
    monkeypatch.setattr(search, "LONGEST_TEXT", 100)
    running = trace("live", status="running")
    arrive(space, trace("a", output="환불"), trace("b"), trace("c"), trace("d"), running)
    arrive(space, trace("long", output="word " * 30 + "환불"))
    Upkeep(space).index()
    assert candidates(space, "환불") == ["a", "long"] and candidates(space, "refund") == ["long"]

    arrive(space, trace("a"), trace("b", output="환불"))
    execute(postgres_url, "UPDATE runs SET root_cause = '환불 거절' WHERE run_id = 'c'")
    with space.store.write() as tx:
        put_spans(tx, 1, "live", {0: Span(kind="llm", error="환불 실패")})
    for _ in range(2):
        assert found(space, containing("환불"))[0] == ["b", "c", "live", "long"]
        Upkeep(space).index()
    assert candidates(space, "환불") == ["b", "c", "live", "long"]

    monkeypatch.setattr(search, "SAMPLE", 6)
    assert len(candidates(space, "환불")) == 6 and candidates(space, "refund") == ["long"]
    execute(postgres_url, "DELETE FROM runs")
    assert execute(postgres_url, "TABLE pentad_search") == []


def test_indexing_gives_way_to_spans_that_wait_to_be_settled(space, postgres_url):
    arrive(space, trace("a"))
    for wait, left in ((-5, ["a"]), (30, [])):
        with space.store.write() as tx:
            tx.exec_driver_sql("DELETE FROM arrivals")
            arrivals.append(tx, 1, [arrivals.Arrival(b"", 0, 5000, wait=wait)])
        Upkeep(space).index()
        assert candidates(space, "refund") == left


def test_an_upgraded_stores_runs_are_indexed(postgres_url):
    put_first_release(postgres_url)
    workspace = open_workspace(db=postgres_url)
    with closing(workspace.store):
        assert len(candidates(workspace, "천문대")) > 10
        Upkeep(workspace).index()
        assert candidates(workspace, "천문대 방문") == []
