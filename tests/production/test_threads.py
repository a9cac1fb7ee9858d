"""Conversations: which are one task, which turns count, and which time a score belongs to."""

import asyncio
import json
from datetime import timedelta

import pytest

import pentad
from pentad.board.build import build_board
from pentad.model.run import Run, Turn
from pentad.model.selection import Selection
from pentad.model.thread import visit_starts
from pentad.production.offline import Sweep, run_sweep
from pentad.scoring.thread_case import case_from_thread
from pentad.store.engine.paging import EVERYTHING
from pentad.store.runs.listing import list_threads
from pentad.store.schema.columns import now
from pentad.store.scoring.scores import thread_scores
from tests.support import routes
from tests.support.boards import store_batch
from tests.support.production import arrive, collection, rule, trace, work

METRIC = "Turn Relevancy"


@pytest.fixture
def judge(fake_judge):
    """A reply is irrelevant if it says "bananas"."""

    def respond(call):
        items = json.loads(call.data["items"])
        words = {n: "irrelevant" if "bananas" in str(i) else "relevant" for n, i in items.items()}
        return {number: {"reason": "So it is.", "verdict": word} for number, word in words.items()}

    fake_judge.respond = respond
    return fake_judge


def watch_threads(workspace):
    collection(workspace, "talk", METRIC, multi_turn=True)
    rule(workspace, "talk", target="thread")


def turn(workspace, run_id, ago, **fields):
    arrive(workspace, trace(run_id, thread_id="chat", started_at=now() - ago, **fields))
    assert work(workspace) == []


def scored(workspace, **window):
    board = build_board(workspace.store, Selection(production=True, **window), workspace.settings)
    return (found := board.metrics.get(METRIC)) and (found.mean, found.scored)


def test_a_returning_customer_leaves_last_weeks_score_alone(judge, any_workspace):
    workspace, week = any_workspace, now() - timedelta(days=7)
    watch_threads(workspace)
    turn(workspace, "old", timedelta(days=10))
    turn(workspace, "new", timedelta(minutes=20), output="bananas")
    assert (scored(workspace, until=week), scored(workspace, since=week)) == ((1, 1), (0, 1))
    assert len(judge.calls) == 2 and "ask old" in judge.prompts[1]  # as context

    turn(workspace, "newer", timedelta(minutes=10))
    assert (scored(workspace, until=week), scored(workspace, since=week)) == ((1, 1), (0.5, 1))
    days = build_board(workspace.store, Selection(production=True), workspace.settings, by="day")
    assert [group.metrics[METRIC].mean for group in days.groups][:2] == [1, 0.5]
    with workspace.store.read() as tx:
        assert [score.value for score in thread_scores(tx, 1, "chat")] == [0.5]


def test_a_late_trace_that_joins_two_visits_leaves_one_score(judge, any_workspace):
    watch_threads(any_workspace)
    turn(any_workspace, "first", timedelta(minutes=100))
    turn(any_workspace, "last", timedelta(minutes=10))
    assert scored(any_workspace) == (1, 2)
    turn(any_workspace, "between", timedelta(minutes=55), output="bananas")
    assert scored(any_workspace) == (pytest.approx(2 / 3), 1)


def test_only_a_sweep_goes_back_to_visits_from_before_a_rule(judge, workspace):
    turn(workspace, "old", timedelta(days=10))
    watch_threads(workspace)
    turn(workspace, "new", timedelta(0), output="bananas")
    assert scored(workspace) == (0, 1)
    talk = pentad.Collection(
        name="talk", multi_turn=True, metrics=(pentad.MetricSetting(metric=METRIC),)
    )
    asyncio.run(run_sweep(workspace, Sweep(collection=talk, target="thread")))
    assert scored(workspace) == (0.5, 2)


def test_a_visit_that_never_pauses_ends_after_a_day():
    start = now()
    assert visit_starts([start + timedelta(hours=n) for n in range(50)]) == [0, 24, 48]


@pytest.mark.parametrize("empty", ["", None])
def test_an_unanswered_turn_counts_against_its_thread(judge, workspace, empty):
    watch_threads(workspace)
    turn(workspace, "answered", timedelta(minutes=3))
    turn(workspace, "errored", timedelta(minutes=2), status="crashed", output="Internal error")
    turn(workspace, "empty", timedelta(minutes=1), output=empty)
    assert scored(workspace) == (pytest.approx(1 / 3), 1)


@pytest.mark.parametrize(
    "metric",
    [METRIC, "Knowledge Retention", "Role Adherence", "Goal Accuracy", "Turn Faithfulness"],
)
def test_an_empty_reply_fails_and_a_users_last_word_does_not(fake_judge, metric):
    said = ["When?", "It leaves at noon.", "From where?", "", "Bye."]
    turns = [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(said)]
    turns[1]["retrieval_context"] = ["It leaves at noon."]
    (score,) = pentad.evaluate([{"turns": turns, "chatbot_role": "clerk"}], metrics=[metric]).scores
    assert score.value == 0.5 and "Exchange 2 got no reply." in score.reason


def test_a_thread_whose_replies_are_not_recorded_has_no_score(judge, workspace):
    watch_threads(workspace)
    turn(workspace, "one", timedelta(0), output=None)
    assert scored(workspace) == (None, 0)


HISTORY = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": "Hello"},
]
ASKED = {"role": "user", "content": "언제 와요?"}


@pytest.mark.parametrize(
    "logged",
    [
        json.dumps([*HISTORY, ASKED]),
        json.dumps({"model": "m", "messages": [*HISTORY, ASKED]}, indent=2),
        json.dumps([*HISTORY, ASKED | {"content": [{"type": "text", "text": "언제 와요?"}]}]),
        json.dumps([ASKED, {"role": "user", "content": [{"type": "tool_result", "content": "1"}]}]),
        json.dumps({"messages": [{"type": "ai", "content": "Hello"}, ASKED | {"role": "human"}]}),
        json.dumps({"contents": [{"role": "user", "parts": [{"text": "언제 와요?"}]}]}),
        json.dumps({"chat_history": HISTORY, "input": "언제 와요?"}),
        str([*HISTORY, ASKED]),
    ],
)
def test_the_last_user_message_of_a_history_is_the_turn(logged):
    reply = json.dumps(
        {"messages": [*HISTORY, ASKED, {"role": "assistant", "content": "정오에요."}]}
    )
    turns = case_from_thread("t", [Run(input=logged, output=reply)]).turns
    assert turns == [Turn("user", "언제 와요?"), Turn("assistant", "정오에요.")]


def test_other_json_and_repeated_turns():
    record = '{"type": "order", "content": "tea"}'
    assert case_from_thread("t", [Run(input=record, output="[1]")]).turns == [
        *(Turn("user", record), Turn("assistant", "[1]"))
    ]
    whole = [Turn(("user", "assistant")[n % 2], str(n)) for n in range(4)]
    assert case_from_thread("t", [Run(turns=whole[:2]), Run(turns=whole)]).turns == whole


def conversation(number, reply):
    said = ["Hi", reply, f"Where is order {number}?", reply]
    return {
        "turns": [{"role": ("user", "assistant")[n % 2], "content": c} for n, c in enumerate(said)]
    }


@pytest.mark.parametrize(
    "about",
    [
        lambda n, run: {"name": f"order {n}"},
        lambda n, run: {"name": f"order {n}", **conversation(f"{n}{run}", run)},
        lambda n, run: {"name": f"conversational_test_case_{n if run == 'Here.' else 29 - n}"},
        lambda n, run: {"name": "test_orders", "scenario": "A customer asks."},
        lambda n, run: {},
    ],
    ids=["named", "simulated", "named by place", "named alike", "unnamed"],
)
def test_conversations_that_open_alike_are_tasks_of_their_own(judge, api, cli, about):
    api.post("/v2/metric-collections", routes.collection("talk", METRIC, multiTurn=True))
    batches = []
    for reply in ("Here.", "bananas"):
        cases = [conversation(n, reply) | about(n, reply) for n in range(30)]
        body = {"metricCollection": "talk", "testCases": cases}
        batches.append(api.post("/v2/evaluate", body)["id"])
        api.drain()
    found = json.loads(cli("compare", *batches, "--json").stdout)["metrics"][METRIC]
    assert [found[key] for key in ("n_tasks", "a", "b", "verdict")] == [30, 1, 0, "worse"]
    assert cli("gate", batches[1], "--baseline", batches[0]).returncode == 1


def test_threads_of_a_file_that_end_alike_are_tasks_of_their_own(judge, cli):
    def evaluate(batch, reply, *asked):
        rows = [
            {"thread_id": str(n), "input": said.format(n), "output": reply}
            for said in asked
            for n in range(8)
        ]
        return pentad.evaluate(rows, metrics=[METRIC], batch=batch)

    evaluate("old", "Here.", "Hi", "Order {}?", "Bye")
    evaluate("new", "bananas", "Hi", "Order {}?", "Bye")
    found = json.loads(cli("compare", "old", "new", "--json").stdout)["metrics"][METRIC]
    assert (found["n_tasks"], found["verdict"]) == (8, "worse")
    assert evaluate("old", "Here.", "And order {}0?").metrics[METRIC].scored == 8
    assert cli("gate", "old", "--min", f"{METRIC}=1").returncode == 0


def test_a_test_case_with_a_threads_id_is_not_counted_among_its_traces(any_workspace):
    arrive(any_workspace, trace("t", thread_id="chat"))
    store_batch(any_workspace, [{"thread_id": "chat"}])
    with any_workspace.store.read() as tx:
        (thread,) = list_threads(tx, any_workspace.traces, EVERYTHING).items
    assert (thread.n_runs, thread.last_activity) == (1, thread.run.started_at)
