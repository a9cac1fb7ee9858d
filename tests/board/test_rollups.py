"""A board from rollups is the board from the rows."""

import random
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
import sqlalchemy as sa

from pentad.board.build import FROM_ROLLUPS, build_board
from pentad.board.gating.gate import Limit, gate
from pentad.board.rollups import batches, days, falls, tally
from pentad.board.rollups.days import load_traces, roll_up
from pentad.board.rollups.summary import Summary
from pentad.board.sample import Sample
from pentad.board.series import all_series
from pentad.board.unpaired import compare_selections
from pentad.deletion import Deletion, delete
from pentad.figures.figure import PERCENTILES, all_figures
from pentad.jobs.upkeep import Upkeep
from pentad.model.annotation import FROM_CLIENTS, Annotation
from pentad.model.errors import BusyError
from pentad.model.facts import AgentUse, Derived, RunFacts, ToolUse
from pentad.model.run import NO_ANSWER, TOKENS_LOWER_BOUND, Run
from pentad.model.score import Score
from pentad.production.choice import as_checked
from pentad.store.backup import back_up, restore
from pentad.store.engine.store import Store
from pentad.store.review.annotations import add_annotations
from pentad.store.review.labels import clear_for_replacing, save_labels
from pentad.store.rollups import hours, kept
from pentad.store.rollups.block import Block, end_to_end
from pentad.store.runs.erasure import delete_runs
from pentad.store.runs.records import Prepared, save_runs
from pentad.store.schema.rollups import rollups
from pentad.store.scoring.measurements import respell_metric
from pentad.store.scoring.scores import save_scores
from tests.support.boards import any_facts

START = datetime(2026, 3, 1, tzinfo=UTC)
N = 400


@pytest.fixture(autouse=True)
def any_traffic_is_much(monkeypatch):
    for name, value in (("FEWEST_TRACES", 1), ("FEWEST_AN_HOUR", 0), ("QUIET_SECONDS", 0)):
        monkeypatch.setattr(kept, name, value)
    monkeypatch.setattr(hours, "MOST_RUNS", 25)


def trace(draw, number, known=0.6, **fields):
    facts = replace(any_facts(draw, known), errored=draw.random() < 0.1)
    facts.latency_ms = draw.lognormvariate(6, 1)
    metadata = {"tier": draw.choice(["free", "paid", 7, 7.0, "7", ["free"], None]), "id": number}
    metadata |= draw.choice([{}, {"a": {"b": "x"}}, {"a.b": "y"}, {"release": "r1"}])
    run = Run(
        run_id=f"r{number}",
        started_at=START + timedelta(hours=draw.choice([1, 2, 23, 24, 50, 200]) + draw.random()),
        thread_id=draw.choice([None, f"t{draw.randrange(60)}", f"t{draw.randrange(60)}"]),
        environment=draw.choice(["live", "trial", None]),
        tags=draw.choice([None, ["a"], ["a", "b"]]),
        marks=draw.choice([None, None, [NO_ANSWER], [NO_ANSWER, TOKENS_LOWER_BOUND]]),
        metadata=draw.choice([metadata, metadata, None]),
        root_cause=draw.choice([None, None, "Step repetition", "Something else"]),
    )
    derived = Derived(
        facts,
        tools=[
            ToolUse(name, 2, draw.randrange(2)) for name in draw.sample("abc", draw.randrange(3))
        ],
        agents=[AgentUse("solver", 1, draw.choice([None, 30]))],
        verifier=draw.choice(["one", "other"]),
        language=draw.choice(["en", "ko"]),
    )
    return Prepared(replace(run, **fields), derived)


def score(draw, metric="Kind", judge="a", **of):
    value = draw.choice([None, draw.random(), draw.random()])
    status = "scored" if value else draw.choice(["skipped", "error"])
    made = {"metric_version": judge and "1", "judge": judge, "cost_usd": judge and 0.01}
    return Score(
        metric=metric, status=status, value=value, passed=value and value > 0.4, **made, **of
    )


def fill(workspace, seed=0, known=0.6):
    draw = random.Random(seed)
    scores = [score(draw, judge=draw.choice("aab"), run_id=f"r{n}") for n in range(0, N, 2)]
    scores += [score(draw, "Own", None, run_id=f"r{n}") for n in range(0, N, 3)]
    scores += [score(draw, "Talk", target="thread", thread_id=f"t{n}") for n in range(40)]
    with workspace.store.write() as tx:
        save_runs(tx, 1, [trace(draw, number, known) for number in range(N)])
        save_scores(tx, 1, scores)
    return draw


def by_rows(work):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kept, "FEWEST_TRACES", 10**9)
        return work()


def differences(ours, theirs, path=""):
    if isinstance(theirs, dict) and isinstance(ours, dict) and ours.keys() == theirs.keys():
        return [d for key in theirs for d in differences(ours[key], theirs[key], f"{path}.{key}")]
    if path.endswith("run_ids") and isinstance(
        theirs, list
    ):  # by the hour, and not in the order of storing
        ours, theirs = sorted(ours), sorted(theirs)
    if isinstance(theirs, list) and isinstance(ours, list) and len(ours) == len(theirs):
        return [d for pair in zip(ours, theirs, strict=True) for d in differences(*pair, path)]
    if isinstance(theirs, float):
        is_percentile = any(
            f.name in path for f in all_figures().values() if f.method in PERCENTILES
        )
        slack = 0.02 if is_percentile else 1e-6
        if is_percentile and not path.endswith(("value", ".a", ".b")):
            slack = 0.25  # of a few dozen runs, where one run more or less is a large step
        theirs = pytest.approx(theirs, rel=slack, abs=1e-9)
    return [] if ours == theirs else [(path, ours, theirs)]


def assert_same_board(workspace, selection=None, by=None):
    def drawn():
        return build_board(
            workspace.store, selection or workspace.traces, workspace.settings, by=by
        )

    rolled, expected = drawn(), by_rows(drawn)
    assert rolled.from_rollups and not expected.from_rollups
    assert rolled.notes == [*expected.notes, FROM_ROLLUPS]
    alike = replace(rolled, from_rollups=False, notes=expected.notes)
    found = differences(alike.to_json(), expected.to_json())
    assert not found, str(found)
    assert rolled.totals.marks == expected.totals.marks
    assert str(rolled.totals.tenths) == str(expected.totals.tenths)
    return rolled


@pytest.mark.parametrize("known", [0.02, 0.6])
def test_every_figure_finding_and_table_is_that_of_the_rows(any_workspace, known):
    fill(any_workspace, known=known)
    cut = {"since": START + timedelta(hours=1.5), "until": START + timedelta(hours=50.25)}
    for by in (None, "day", "week", "hour", "environment", "team", "tags", "metadata.tier"):
        board = assert_same_board(any_workspace, by=by)
    assert_same_board(any_workspace, replace(any_workspace.traces, **cut), "day")
    assert board.causes and board.tools and board.unread and len(board.metrics) == 4


@pytest.mark.parametrize(("since", "until"), [(None, 24), (24, 49), (2.2, 2.8), (None, None)])
def test_a_day_with_no_trace_in_the_time_is_passed_over(workspace, since, until):
    draw = fill(workspace)
    since, until = (hour and START + timedelta(hours=hour) for hour in (since, until))
    chosen = replace(workspace.traces, since=since, until=until)
    with workspace.store.write() as tx:
        for day in (4, 5):
            save_runs(tx, 1, [trace(draw, N + day, started_at=START + timedelta(days=day))])
        delete_runs(tx, workspace.runs([f"r{N + 4}"]))
        save_runs(tx, 1, [replace(trace(draw, N + 5, status="running"), derived=None)])
    for by in ("day", "hour", "tags"):
        assert_same_board(workspace, chosen, by)

    def checks():
        limits = [Limit("min", name, 0.5) for name in ("Own", "Talk", "pass_at_1")]
        return gate(workspace.store, chosen, workspace.settings, limits=limits).checks

    assert [c.value for c in checks()] == pytest.approx([c.value for c in by_rows(checks)])


def test_hours_that_retention_has_emptied_do_not_thin_the_traffic(any_workspace, monkeypatch):
    workspace, draw = any_workspace, fill(any_workspace)
    monkeypatch.setattr(kept, "FEWEST_AN_HOUR", 50)
    old = [trace(draw, N + n, started_at=START - timedelta(hours=n)) for n in range(1, 30)]
    with workspace.store.write() as tx:
        save_runs(tx, 1, old)
    delete(workspace, Deletion(before=START))
    assert assert_same_board(workspace).n_runs == N
    delete(workspace, Deletion(before=START + timedelta(days=30)))
    roll_up(workspace.store, 1)
    with workspace.store.read() as tx:
        assert kept.due_projects(tx) == []


def test_a_rating_that_is_erased_leaves_the_figure(any_workspace):
    workspace, draw = any_workspace, random.Random(0)
    with workspace.store.write() as tx:
        for number, thread_id in enumerate(["long", "long", None, None]):
            began = START + timedelta(hours=number)
            made = trace(draw, number, started_at=began, thread_id=thread_id)
            save_runs(tx, 1, [replace(made, derived=Derived(RunFacts(errored=False)))])
        given = [rated(thread_id="long", value=0), rated("r2", user_id="ann", value=0), rated("r3")]
        add_annotations(tx, 1, given)

    def rating():
        found = assert_same_board(workspace).figures["user_rating"]
        return found.n, found.value

    assert rating() == (3, pytest.approx(1 / 3))
    delete(workspace, Deletion(user_id="ann"))
    assert rating() == (2, 0.5)
    delete(workspace, Deletion(run_id="r0"))  # and with it, what was said of its whole thread
    assert rating() == (1, 1)


def test_rollups_hold_in_a_store_restored_to_the_other_database(workspace, postgres_url, tmp_path):
    draw = fill(workspace)
    assert_same_board(workspace)
    back_up(workspace.store.location, tmp_path / "backup.db")
    restore(tmp_path / "backup.db", postgres_url)
    with closing(Store(postgres_url)) as store:
        other = replace(workspace, store=store)
        with store.write() as tx:
            save_runs(tx, 1, [trace(draw, N, started_at=START + timedelta(hours=2.5))])
        assert count_kept(other)
        for by in ("day", "metadata.tier"):
            assert_same_board(other, by=by)


def test_crashes_alone_make_no_pass_rate(workspace):
    draw = random.Random(0)
    crashed = RunFacts(errored=True, success=False, false_approval=True, latency_ms=5)
    facts = [draw.choice([crashed, RunFacts(errored=False, latency_ms=5)]) for _ in range(50)]
    with workspace.store.write() as tx:
        save_runs(tx, 1, [replace(trace(draw, n), derived=Derived(f)) for n, f in enumerate(facts)])
    board = assert_same_board(workspace, by="day")
    assert (board.figures["pass_at_1"].value, board.n_ungraded, board.findings) == (None, 50, [])
    assert board.figures["p95_latency"].value == 5


@pytest.mark.parametrize("most_members", [1, 64])
def test_a_filter_chooses_the_same_traces(any_workspace, monkeypatch, most_members):
    monkeypatch.setattr(hours, "_MOST_MEMBERS", most_members)
    fill(any_workspace)
    for where in (
        ["metadata.tier = free"],
        ["metadata.tier = 7"],
        ["metadata.tier != free", "environment = live"],
        ["metadata.a.b = x"],
        ["metadata.a.b = y"],
        ["metadata.id > 100", "tags = b"],
        ["release = r1"],
        ["metadata.absent != 1"],
        ["score.Own > 0.5"],
        ["tags = a", "failed_metric = Kind"],
    ):
        assert assert_same_board(any_workspace, as_checked(any_workspace.traces, where)).n_runs


def test_a_filter_that_leaves_few_gives_the_board_of_their_rows(any_workspace, monkeypatch):
    monkeypatch.setattr(kept, "FEWEST_TRACES", N)
    fill(any_workspace)
    chosen = as_checked(any_workspace.traces, ["metadata.tier = free"])

    def drawn():
        return build_board(any_workspace.store, chosen, any_workspace.settings, by="day").to_json()

    assert drawn() == by_rows(drawn) and count_kept(any_workspace)


def rated(run_id=None, **more):
    said = {"source": FROM_CLIENTS, "field_type": "THUMBS_RATING", "value": 1}
    return Annotation(run_id=run_id, **said | more)


def test_every_kind_of_change_reaches_the_next_board(any_workspace):
    workspace = any_workspace
    draw = fill(workspace)
    labels = [rated(f"r{n}", name="Own", source="review", value=n % 2) for n in range(0, 90, 3)]
    moved = START + timedelta(hours=120)
    changes = {
        "a late trace": lambda tx: save_runs(tx, 1, [trace(draw, N)]),
        "a late span": lambda tx: save_runs(tx, 1, [trace(draw, 2, started_at=moved)]),
        "one that runs again": lambda tx: save_runs(
            tx, 1, [replace(trace(draw, 6, status="running"), derived=None)]
        ),
        "a new score": lambda tx: save_scores(tx, 1, [score(draw, run_id="r1")]),
        "rescoring": lambda tx: save_scores(tx, 1, [score(draw, judge="c", run_id="r4")]),
        "a thread's score": lambda tx: save_scores(
            tx, 1, [score(draw, "Talk", target="thread", thread_id="t50")]
        ),
        "a new spelling": lambda tx: respell_metric(tx, 1, ("Kind", "1"), ("KIND", "2")),
        "a rating": lambda tx: add_annotations(tx, 1, [rated("r7", value=0), rated("r8")]),
        "a thread's rating": lambda tx: add_annotations(
            tx, 1, [rated(thread_id="t3", field_type="FIVE_STAR_RATING", value=4)]
        ),
        "labels": lambda tx: save_labels(tx, 1, labels),
        "replacing": lambda tx: clear_for_replacing(tx, 1, {"r12": Run(), "r14": Run()}),
        "deletion": lambda tx: delete_runs(tx, workspace.runs(["r10", "r11"])),
    }
    before = assert_same_board(workspace).to_json()
    for name, change in changes.items():
        with workspace.store.write() as tx:
            change(tx)
        after = assert_same_board(workspace).to_json()
        assert differences(after, before), name
        before = after


def test_a_batch_is_kept_whole_until_it_changes(any_workspace, monkeypatch):
    workspace, draw = any_workspace, random.Random(0)

    def attempt(number):
        place = {"batch_id": "b", "task_id": f"t{number % 20}", "attempt": 1 + number // 20}
        return trace(draw, number, **place)

    def drawn(fewest_runs):
        monkeypatch.setattr(batches, "FEWEST_RUNS", fewest_runs)
        return build_board(workspace.store, workspace.batch("b"), workspace.settings, by="tags")

    for change in (
        lambda tx: save_runs(tx, 1, list(map(attempt, range(60)))),
        lambda tx: save_scores(tx, 1, [score(draw, run_id=f"r{n}") for n in range(60)]),
        lambda tx: save_runs(tx, 1, [attempt(3)]),
        lambda tx: add_annotations(tx, 1, [rated("r7", field_type="FIVE_STAR_RATING", value=4)]),
        lambda tx: delete_runs(tx, workspace.runs(["r10"])),
    ):
        with workspace.store.write() as tx:
            change(tx)
        with monkeypatch.context() as patch:
            patch.setattr(kept, "kept_changes", lambda *_: {})
            expected = drawn(10**9)
        assert drawn(1) == expected
        with monkeypatch.context() as patch:
            patch.delattr(batches, "read_with_uses")
            assert drawn(1) == expected
    with workspace.store.write() as tx:
        delete_runs(tx, workspace.batch("b"))
    assert count_kept(workspace) == 0


def count_kept(workspace, *conditions):
    with workspace.store.read() as tx:
        return tx.scalar(sa.select(sa.func.count()).select_from(rollups).where(*conditions))


def test_deletion_takes_the_rollups_that_held_the_run(any_workspace):
    fill(any_workspace)
    assert_same_board(any_workspace)
    every = count_kept(any_workspace)
    delete(any_workspace, Deletion(run_id="r5"))
    assert count_kept(any_workspace) == every - 3  # its hour's two, and its day's
    assert assert_same_board(any_workspace).n_runs == N - 1


def test_only_a_changed_hour_is_read_again(any_workspace, monkeypatch):
    draw, read = fill(any_workspace), []
    roll_up(any_workspace.store, 1)
    monkeypatch.setattr(
        days, "read_hour", lambda tx, hour: read.append(hour.since) or hours.read_hour(tx, hour)
    )
    assert_same_board(any_workspace)
    with any_workspace.store.write() as tx:
        save_runs(tx, 1, [trace(draw, N, started_at=START + timedelta(hours=2.5))])
    assert_same_board(any_workspace)
    assert_same_board(any_workspace, as_checked(any_workspace.traces, ["tags = a"]))
    assert read == [START + timedelta(hours=2)]


def test_a_rollup_of_an_hour_that_changed_meanwhile_is_not_kept(any_workspace):
    fill(any_workspace)
    with any_workspace.store.read() as tx:
        reading = days.quicker_way(any_workspace.store, tx, any_workspace.traces)
        with any_workspace.store.write() as other:
            delete_runs(other, any_workspace.traces)
        assert reading.summary.n_runs == N
    assert count_kept(any_workspace) == 0
    assert (
        build_board(any_workspace.store, any_workspace.traces, any_workspace.settings).n_runs == 0
    )


def test_a_store_that_takes_no_write_still_gives_its_board(workspace, monkeypatch):
    fill(workspace)

    def refuse(wait):
        raise BusyError("The disk is full.")

    monkeypatch.setattr(workspace.store, "write", refuse)
    assert assert_same_board(workspace).n_runs == N


def test_a_board_does_not_wait_for_a_long_write(workspace, monkeypatch):
    fill(workspace)
    monkeypatch.setattr(kept, "_WAIT_SECONDS", 0.01)
    workspace.store.lock_wait = 3600
    with closing(Store(workspace.store.location)) as other, other.write():
        assert assert_same_board(workspace).n_runs == N
    assert count_kept(workspace) == 0
    with workspace.store.read() as tx:
        assert tx.exec_driver_sql("PRAGMA busy_timeout").scalar() == 3600 * 1000


def test_traces_with_wrong_clocks_count(any_workspace):
    draw = fill(any_workspace)
    times = [datetime(1969, 12, 31, 23, 30, tzinfo=UTC), datetime(9999, 12, 31, 23, 30, tzinfo=UTC)]
    with any_workspace.store.write() as tx:
        save_runs(tx, 1, [trace(draw, N + n, started_at=at) for n, at in enumerate(times)])
    roll_up(any_workspace.store, 1)
    assert assert_same_board(any_workspace, by="day").n_runs == N + 2


def test_upkeep_makes_them_unasked(any_workspace):
    fill(any_workspace)
    with any_workspace.store.write() as tx:
        tx.exec_driver_sql("UPDATE hour_changes SET changed_at = 0")
    Upkeep(any_workspace).roll_up()
    assert count_kept(any_workspace, rollups.c.kind == "tally") == 4
    with any_workspace.store.read() as tx:
        assert kept.due_projects(tx) == []


def test_comparisons_and_alerts_read_the_same(any_workspace):
    workspace = any_workspace
    fill(workspace)
    sides = [as_checked(workspace.traces, [f"tags = {tag}"]) for tag in "ab"]

    def compared():
        return compare_selections(workspace.store, *sides).to_json()

    def latest():
        with workspace.store.read() as tx:
            found = all_series(*load_traces(workspace.store, tx, sides[0], 150))
        return {
            s.name: (sorted(zip(s.pks, s.times, s.values, strict=True)), s.n_threads) for s in found
        }

    assert [d for d in differences(compared(), by_rows(compared)) if "_latency" not in d[0]] == []
    assert latest() == by_rows(latest) and len(latest()["error_rate"][0]) == 151


def test_a_fall_is_found_in_a_sample_and_told_by_all_the_runs(workspace, monkeypatch):
    monkeypatch.setattr(hours, "MOST_RUNS", 20_000)
    monkeypatch.setattr(falls, "MOST_OF_A_SIDE", 700)
    monkeypatch.setattr(falls, "_NEAR", 150)
    draw, traces, change = random.Random(1), [], START + timedelta(days=2.5)
    for number in range(6000):
        began = START + timedelta(seconds=number * 50)
        prompt = "v2" if began >= change and draw.random() < 0.5 else "v1"
        failed, slowed = draw.random() < (0.4 if prompt == "v2" else 0.05), 1 + 2 * (number > 5000)
        run = Run(run_id=f"r{number}", started_at=began, metadata={"prompt_version": prompt})
        facts = RunFacts(errored=failed, latency_ms=slowed * draw.lognormvariate(7, 0.3))
        traces.append(Prepared(run, Derived(facts)))
    with workspace.store.write() as tx:
        save_runs(tx, 1, traces)
    found = {
        f.figure: f
        for f in build_board(workspace.store, workspace.traces, workspace.settings).findings
    }
    assert found.keys() == {"p95_latency", "p50_latency", "error_rate"}
    crashes, since = found["error_rate"], datetime.fromisoformat(found["error_rate"].since)
    assert abs(since - change) < timedelta(hours=1) and crashes.explained_by[0].value == "v2"
    after = [each.derived.facts.errored for each in traces if each.run.started_at >= since]
    assert (crashes.n_before, crashes.n_after) == (6000 - len(after), len(after))
    assert crashes.after == pytest.approx(np.mean(after))


@pytest.mark.parametrize("threads", [300, 20_000, 100_000])
def test_an_intervals_width_allows_for_threads_that_go_on_for_days(workspace, threads):
    """More threads a day than a tally keeps, each with its own habits, and one very long."""
    draw, n, blocks = np.random.default_rng(threads), 20_000, []
    burden = draw.lognormal(0, 0.8, threads)
    for day in range(10):
        ids = np.where(draw.random(n) < 0.002, 0, draw.integers(0, threads, n))
        facts = {
            "errored": (draw.random(n) < 0.01 * burden[ids]) * 1.0,
            "total_tokens": (burden[ids] * draw.lognormal(6, 0.4, n)).round(),
            "latency_ms": burden[ids] * draw.lognormal(7, 0.4, n),
            "sources_present": (burden[ids] > 1) * 1.0,  # all of a thread's runs alike
            "cite_f1": draw.beta(1 + burden[ids], 2),
        }
        place = {"run_pk": day * n + np.arange(n), "listed_at": np.full(n, day * 86400)}
        blocks.append(
            Block(
                facts | place | {"thread": ids + 1} | dict.fromkeys(("marks", "verifier"), ids * 0)
            )
        )
    with workspace.store.read() as tx:
        tallies = [tally.tally_of(tx, day, block) for day, block in enumerate(blocks)]
    summary = Summary(tallies, workspace.traces)
    runs = tally.runs_of(end_to_end(blocks).runs)
    for name in ("error_rate", "avg_tokens", "cite_f1", "sources_present_rate", "p95_latency"):
        figure = all_figures()[name]
        ours, exact = summary.figure(figure).estimate(), Sample.under(figure, runs).estimate()
        assert (ours.value, ours.low, ours.high) == pytest.approx(
            (exact.value, exact.low, exact.high), rel=0.005
        )
        assert ours.high - ours.low == pytest.approx(exact.high - exact.low, rel=0.02), name
