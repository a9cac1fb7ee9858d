import gzip
import html
import json
import random
import re
import shlex
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest

from benchmarks import regression as simulated
from pentad.board import explain, regression
from pentad.board.build import build_board
from pentad.board.unpaired import compare_selections
from pentad.evaluation.demo.traffic import load_demo_traffic
from pentad.model.errors import InputError
from pentad.model.run import Span, ToolCall
from pentad.model.score import Score
from pentad.production.choice import Choice
from pentad.production.filters import parse_filter
from pentad.server.web.words import korean
from pentad.store.runs.records import load_runs
from pentad.store.schema.columns import now
from pentad.store.scoring.scores import save_scores
from tests.support.production import arrive, collection, rule, scores, trace, work
from tests.support.server import in_process

V7, V8 = "metadata.prompt_version=v7", "metadata.prompt_version=v8"


def traffic(workspace, make, n=900):
    """`make` gives a trace's chance of a good score and its fields, by its place in time."""
    draw, runs, made, start = random.Random(1), [], [], now() - timedelta(days=14)
    for number in range(n):
        chance, fields = make(number / n, draw)
        judge, good = fields.pop("judge", "old"), draw.random() < chance
        runs.append(trace(f"t{number}", started_at=start + timedelta(14 * number / n), **fields))
        result = {"status": "scored", "value": float(good), "passed": good, "judge": judge}
        made.append(Score(run_id=f"t{number}", metric="Kind", metric_version="1", **result))
    arrive(workspace, *runs)
    with workspace.store.write() as tx:
        save_scores(tx, 1, made)


def board_of(workspace, by=None, *where):
    selection = Choice(production=True, where=where).selection(workspace)
    return build_board(workspace.store, selection, workspace.settings, by=by)


def ids(workspace, *where):
    selection = Choice(production=True, where=where).selection(workspace)
    with workspace.store.read() as tx:
        return {run.run_id for run in load_runs(tx, selection)}


def llm(**fields):
    return [Span("llm", span_id="s", **fields)]


@pytest.mark.parametrize(
    ("attribute", "fields"),
    [
        ("model", lambda v: {"spans": llm(model_name=v)}),
        ("prompt_version", lambda v: {"spans": llm(attributes={"prompt_version": v})}),
        ("tools_called", lambda v: {"tools_called": [ToolCall(v)]}),
        ("tags", lambda v: {"tags": ["all", v]}),
        ("metadata.app.build", lambda v: {"metadata": {"app": {"build": v}}}),
    ],
)
def test_a_cause_is_named_and_its_filter_finds_its_runs(any_workspace, attribute, fields):
    def make(at, draw):
        is_bad = at >= 0.5 and draw.random() < 0.5
        return (0.4, fields("new, or bad")) if is_bad else (0.95, fields("old"))

    traffic(any_workspace, make, n=400)
    (found,) = board_of(any_workspace).findings
    (why,) = found.explained_by
    assert (found.code, found.figure, found.until) == ("regression", "Kind", None)
    assert (why.attribute, why.value, why.kind) == (attribute, "new, or bad", "slice")
    groups = {g.key: g for g in board_of(any_workspace, attribute).groups}
    assert groups[why.value].n_runs == len(ids(any_workspace, why.where)) > 80
    assert groups[why.value].metrics["Kind"].mean == pytest.approx(why.after, abs=0.03)


def mix(at, draw):
    hard = draw.random() < (0.1 if at < 0.5 else 0.7)
    return 0.5 if hard else 0.97, {"metadata": {"hard": hard, "id": draw.random()}}


def everywhere(at, draw):
    return 0.95 if at < 0.5 else 0.6, {"metadata": {"region": draw.choice("abc"), "id": at}}


def rollout(at, draw):
    return 0.95 if at < 0.5 else 0.6, {"metadata": {"release": 1 + (at >= 0.5)}}


def new_judge(at, draw):
    return (0.95, {}) if at < 0.5 else (0.6, {"judge": "new"})


@pytest.mark.parametrize(
    ("make", "named", "said"),
    [
        (mix, [("mix", "metadata.hard", "true")], "The mix changed"),
        (everywhere, [], "No model, prompt"),
        (rollout, [("switch", "metadata.release", "2")], "took over"),
        (new_judge, [("judge", "judge", "new, version 1")], "The judge changed"),
    ],
)
def test_each_kind_of_change_is_told_as_what_it_is(workspace, make, named, said):
    traffic(workspace, make)
    (found,) = board_of(workspace).findings
    assert [(e.kind, e.attribute, e.value) for e in found.explained_by] == named
    assert said in found.message and found.low < found.difference < found.high < 0


def test_a_dip_has_its_end_and_a_gain_is_no_finding(workspace):
    traffic(workspace, lambda at, _: (0.4 if 0.4 <= at < 0.6 else 0.95, {}))
    (found,) = board_of(workspace).findings
    assert found.n_after == pytest.approx(180, abs=15) and "got better" in found.message
    later = Choice(production=True, since=found.since).selection(workspace)
    assert build_board(workspace.store, later, workspace.settings).findings == []


def test_steady_traffic_seldom_raises_it_and_a_decoy_is_seldom_named():
    assert sum(simulated.steady(seed)[0] for seed in range(60)) <= 4
    assert sum(simulated.planted(seed, 0.3, 0.5, False, decoy=True) for seed in range(20)) >= 19


def test_a_threads_traces_count_as_related(workspace):
    def make(at, _):
        thread = round(at * 1000) // 20
        good = thread // 2 < (20 if thread % 2 else 16)
        return float(good), {"thread_id": f"h{thread}", "tags": ["ba"[thread % 2]]}

    traffic(workspace, make, n=1000)
    sides = [Choice(production=True, where=[f"tags={t}"]).selection(workspace) for t in "ab"]
    found = compare_selections(workspace.store, *sides).metrics["Kind"]
    # As 500 independent traces a side, the same fall would be certain.
    assert (found.a, found.b, found.n_tasks, found.verdict) == (0.8, 0.64, 25, "no_evidence")


def test_too_many_values_and_too_few_traces_are_said_plainly(workspace):
    traffic(workspace, everywhere, n=600)
    assert "too few to say" in board_of(workspace, "metadata.id").notes[-1]
    assert "too few to say" in board_of(workspace, None, "metadata.id<0.01").notes[-1]
    assert "too few to say" in board_of(workspace, "tags", "tags=none").notes[-1]
    for by, where, known in [
        ("metadata.regoin", [], "metadata.region"),
        ("colour", [], "prompt_version"),
        (None, ["score.Knid<0.5"], "Kind"),
        (None, ["figure.cost>1"], "avg_cost"),
        (None, ["score.Kind<50"], "from 0 to 1"),
    ]:
        with pytest.raises(InputError, match=known):
            board_of(workspace, by, *where)
    weeks = board_of(workspace, "week").groups
    assert all(np.is_busday(group.key[:10], weekmask="Mon") for group in weeks)
    assert sum(group.n_runs for group in weeks) == 600


def test_filters_and_ratings_follow_what_is_said_of_a_trace(any_workspace):
    traffic(any_workspace, lambda at, _: (float(at < 0.5), {"thread_id": "h"}), n=4)
    arrive(any_workspace, trace("slow", latency_ms=900, output="Sorry."))
    failing = {"t2", "t3"}
    assert (
        ids(any_workspace, "score.kind<0.5") == ids(any_workspace, "failed_metric=Kind") == failing
    )
    assert ids(any_workspace, "p95_latency>500") == ids(any_workspace, "output~sorry") == {"slow"}

    def rating():
        found = board_of(any_workspace).figures["user_rating"]
        return found.value, found.n

    with in_process(any_workspace) as api:
        down = api.post("/v2/annotations", {"traceUuid": "t0", "rating": 0})["id"]
        api.post("/v2/annotations", {"threadId": "h", "rating": 4, "type": "FIVE_STAR_RATING"})
        assert rating() == (0.375, 2)
        assert ids(any_workspace, "feedback=negative") == {"t0"}
        assert ids(any_workspace, "user_rating>0.5") == {"t3"}
        assert ids(any_workspace, "label=failed") == set()
        arrive(any_workspace, trace("t0"), trace("t3", thread_id="h"))
        api.put(f"/v2/annotations/{down}", {"rating": 1})
        assert rating() == (0.875, 2)
        api.delete(f"/v2/annotations/{down}")
        assert rating() == (0.75, 1)


def test_a_rule_can_wait_for_another_rules_score_or_for_a_label(workspace, cli):
    collection(workspace, "first", "Exact Match")
    collection(workspace, "second", "errored")
    rule(workspace, "first", name="all")
    late = parse_filter(["failed_metric=Exact Match OR label=failed"], "run")
    rule(workspace, "second", name="failures", filters=late)
    arrive(workspace, *(trace(f"t-{said}", output=said, expected="a") for said in "ab"))
    work(workspace)
    assert {s.run_id for s in scores(workspace) if s.metric == "errored"} == {"t-b"}
    assert cli("label", "t-a", "--fail", "--db", workspace.settings.db).returncode == 0
    work(workspace)
    assert {s.run_id for s in scores(workspace) if s.metric == "errored"} == {"t-a", "t-b"}


def test_from_the_demos_finding_to_its_claims_and_a_gate(cli):
    def said(line, status=0):
        done = cli(*shlex.split(line), "--json")
        assert done.returncode == status, done.stderr + done.stdout
        return json.loads(done.stdout)

    found = said("demo --production")["findings"][0]
    why = found["explained_by"][0]
    assert (found["code"], found["figure"]) == ("regression", "claim_verified_rate")
    assert (why["attribute"], why["value"]) == ("metadata.prompt_version", "v8")
    claims = said(f"claims --production --where '{why['where']}'")
    bad = said(f"board --production --where {V8}")
    rate = bad["figures"]["claim_verified_rate"]
    assert len(claims) == round(rate["n"] * (1 - rate["value"]))
    assert len(said(f"export --production --where {V8}")) == bad["n_runs"]
    assert said(f"causes --production --where {V8}") == []
    for line in (f"--a {V7} --b {V8}", "--since 7d --against previous"):
        compared = said(f"compare --production {line}")
        assert compared["figures"]["claim_verified_rate"]["verdict"] == "worse"
    assert "too few" in said("compare --production --since 1h --against previous")["summary"]
    said(f"gate --production --where {V8} --baseline {V7} --junit gate.xml", 1)
    assert "claim_verified_rate" in Path("gate.xml").read_text()
    said(f"gate --production --where {V7} --baseline {V8}")
    said("gate --production --since 7d --against previous", 1)
    said(f"gate --production --where {V7} --min claim_verified_rate=0.9")
    said("gate --production --where tags=none --max error_rate=1", 1)
    assert cli("views", "save", "New", "--where", V8, "--by", "tags").returncode == 0
    viewed = said("board --view new")
    assert (viewed["n_runs"], len(viewed["groups"])) == (bad["n_runs"], 4)
    assert cli("views", "delete", "new").returncode == 0
    for line in ("board --view new", "compare --production", "export", "compare --a x=1 --b x=2"):
        refused = cli(*line.split())
        assert refused.returncode in (2, 3) and "unexpected" not in refused.stderr


def test_the_demo_keeps_out_of_real_traffic(workspace):
    arrive(workspace, trace())
    with pytest.raises(InputError, match="real traces"):
        load_demo_traffic(workspace)


def test_the_api_and_the_page_take_a_view_and_lead_to_the_runs(api, visitor):
    load_demo_traffic(api.workspace)
    api.put("/api/views/eu", {"where": ["metadata.region=eu"], "by": "week"})
    api.refused(422, "PUT", "/api/views/bad", {"where": ["colour=red"]})
    assert [view["name"] for view in api.get("/api/views")["views"]] == ["eu"]
    found = api.get("/api/findings", view="eu")["findings"][0]
    assert found["explained_by"][0]["value"] == "v8"
    compared = api.get("/api/compare", view="eu", a=V7, b=V8)
    assert compared["figures"]["claim_verified_rate"]["verdict"] == "worse"
    page = visitor.get("/production?view=eu").text
    assert "Something got worse" in page and "v8 is new" in page
    link = html.unescape(re.search(r'href="([^"]+)">Its failing claims', page)[1])
    listed = set(re.findall(r'href="/runs/(demo-[\d-]+)#claims"', visitor.get(link).text))
    assert listed and listed <= ids(api.workspace, V8, "metadata.region=eu", "misattribution>0")
    assert "v8" in visitor.get(f"/production?by=prompt_version&where={V8}").text
    assert api.delete("/api/views/eu") == {"name": "eu"}


def test_every_sentence_has_its_korean():
    said = {*explain.SENTENCES.values(), regression.LASTING, regression.PASSED}
    assert said <= korean().keys()


def test_ratings_stored_by_the_first_release_become_the_figure(cli):
    released = Path(__file__).parents[1] / "promises/releases/0.1.0/store.db.gz"
    Path("old.db").write_bytes(gzip.decompress(released.read_bytes()))
    with closing(sqlite3.connect("old.db")) as old, old:
        old.execute("DELETE FROM annotations")
        old.execute(
            "INSERT INTO annotations (id, project_id, run_pk, created_at, source, field_type, "
            "value) "
            "SELECT 'a', 1, pk, recorded_at, 'api', 'FIVE_STAR_RATING', '2' "
            "FROM runs WHERE run_id = 't1'"
        )
    board = json.loads(cli("board", "--production", "--json", "--db", "old.db").stdout)
    assert board["figures"]["user_rating"]["value"] == 0.25


def test_a_metric_restates_a_figure_though_several_judges_scored_it(workspace):
    draw, start = random.Random(2), now() - timedelta(days=14)
    good = [draw.random() < (0.95 if n < 300 else 0.6) for n in range(600)]
    runs = [
        trace(f"t{n}", started_at=start + timedelta(n / 50), success=is_good)
        for n, is_good in enumerate(good)
    ]
    kind = {"metric": "Kind", "metric_version": "1", "status": "scored"}
    made = [Score(run_id=f"t{n}", value=good[n], judge="abc"[n % 3], **kind) for n in range(600)]
    arrive(workspace, *runs)
    with workspace.store.write() as tx:
        save_scores(tx, 1, made)
    [found] = [each for each in board_of(workspace).findings if each.code == "regression"]
    assert found.figure == "pass_at_1" and "Kind" in found.also
