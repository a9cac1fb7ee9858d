import asyncio
import json
import sys
from pathlib import Path

import pytest
from autogen_agentchat import teams
from autogen_agentchat.agents import AssistantAgent
from autogen_agentchat.conditions import MaxMessageTermination
from autogen_core import FunctionCall

import pentad
from tests.support.live import EXAMPLES, by_task, stored, tasks, without_stalls

QUESTION = "Which river runs through the town where Anvel was born?"


@pytest.fixture(autouse=True)
def examples(monkeypatch):
    monkeypatch.setattr(sys, "path", [str(EXAMPLES), *sys.path])


def client(script):
    from scripted import ScriptedClient

    return ScriptedClient(script if callable(script) else lambda messages: script)


def spent(*clients):
    return sum(c.total_usage().prompt_tokens + c.total_usage().completion_tokens for c in clients)


def traced(team, task=QUESTION):
    async def read():
        return [message async for message in pentad.trace_team(team, task)]

    messages = asyncio.run(read())
    assert pentad.trace.flush()
    return messages, stored(production=True)[-1]


def test_a_selector_team_has_its_true_total_and_the_events_of_its_dump(cli):
    import research

    team = research.careful_team()
    team._emit_team_events = True
    (*messages, result), run = traced(team)
    agents = [each._model_client for each in team._participants]
    assert run.total_tokens == spent(team._model_client, *agents)
    assert run.overhead_tokens == spent(team._model_client) > 0
    assert (run.marks, run.terminated_by, run.max_messages) == (None, "approve", 8)
    choice = next(span for span in run.spans if span.kind == "selector")
    assert choice.selector_reason == {"reason_code": "model", "summary": "researcher"}

    dump = [
        *(m.dump() for m in messages),
        {"type": "TaskResult", "stop_reason": result.stop_reason},
    ]
    Path("dump.jsonl").write_text("\n".join(map(json.dumps, dump)))
    assert cli("eval", "dump.jsonl").returncode == 0
    (imported,) = stored(batch="dump")
    columns = "seq, message_type, agent_name, content, call_id, tool_result, selected_next_agent"
    live, read = (
        json.loads(
            cli(
                "sql", f"SELECT {columns} FROM events WHERE run_id = '{id_}' ORDER BY seq", "--json"
            ).stdout
        )
        for id_ in (run.run_id, imported.run_id)
    )
    assert live == read and len(live) == len(messages)
    [answer] = [event for event in live if event["message_type"] == "final_answer"]
    assert answer["content"] == run.output
    assert imported.total_tokens == run.total_tokens - run.overhead_tokens


def ledger(messages):
    if "is_request_satisfied" not in str(messages[-1].content):
        return "FINAL ANSWER: yes"
    done = any(getattr(message, "source", "") == "a" for message in messages)
    answers = {"is_request_satisfied": done, "is_in_loop": False, "is_progress_being_made": True}
    answers |= {"next_speaker": "a", "instruction_or_question": "Go on."}
    return json.dumps({key: {"answer": it, "reason": "a knows"} for key, it in answers.items()})


@pytest.mark.parametrize("kind", ["round_robin", "swarm", "graph", "magentic", "nested"])
def test_every_kind_of_team_is_counted_as_its_clients_spent(kind):
    hands_over = kind == "swarm"
    clients = [
        client([FunctionCall("1", "{}", "transfer_to_b")] if hands_over else "a thought"),
        client("FINAL ANSWER: yes"),
        client(ledger if kind == "magentic" else "nobody"),
    ]
    a = AssistantAgent("a", clients[0], handoffs=["b"] if hands_over else None)
    b, cap = AssistantAgent("b", clients[1]), MaxMessageTermination(3)
    if kind == "graph":
        graph = teams.DiGraphBuilder().add_node(a).add_node(b).add_edge(a, b).build()
        team = teams.GraphFlow([a, b], graph)
    elif kind == "magentic":
        team = teams.MagenticOneGroupChat([a, b], clients[2])
    elif kind == "nested":
        inner = teams.SelectorGroupChat([a, b], clients[2], max_turns=2)
        team = teams.RoundRobinGroupChat([inner], max_turns=1)
    else:
        team = (teams.Swarm if hands_over else teams.RoundRobinGroupChat)(
            [a, b], termination_condition=cap
        )
    _, run = traced(team)
    assert (run.total_tokens, run.overhead_tokens) == (spent(*clients), spent(clients[2]))
    assert (run.output, run.marks) == ("FINAL ANSWER: yes", None)
    assert any(span.kind == "handoff" for span in run.spans) == hands_over
    reasons = [
        tuple(span.selector_reason.values()) for span in run.spans if span.kind == "selector"
    ]
    assert reasons == {
        "magentic": [("model", "a knows")],
        "nested": [("fallback", "nobody"), ("only_candidate", None)],
    }.get(kind, [])


def test_teams_that_share_one_client_each_get_their_own_share():
    shared = client(lambda messages: "a" if "role play" in messages[0].content else "yes")

    def team():
        members = [AssistantAgent(name, shared) for name in "ab"]
        options = {"allow_repeated_speaker": True, "model_client_streaming": True}
        return teams.SelectorGroupChat(members, shared, max_turns=2, **options)

    pentad.run(tasks("one", "one two three"), team, attempts=4, concurrency=8)
    runs = stored()
    assert sum(run.total_tokens for run in runs) == spent(shared)
    assert len({(run.task_id, run.total_tokens, run.overhead_tokens) for run in runs}) == 2
    assert {(r.model_name, r.temperature, r.max_messages) for r in runs} == {("scripted", 0, 2)}


def test_a_team_that_hangs_or_crashes_keeps_its_steps_and_a_traced_tool_counts_once():
    @pentad.trace(kind="retriever")
    def search(query: str) -> str:
        return "a passage"

    async def wait(query: str) -> str:
        await asyncio.sleep(60)
        return ""

    def script(messages):
        if len(messages) == 2:
            return [FunctionCall("1", '{"query": "x"}', "search")]
        if messages[1].content == "crashes":
            raise ConnectionError("no model")
        return [FunctionCall("2", '{"query": "x"}', "wait")]

    def team():
        agent = AssistantAgent("a", client(script), tools=[search, wait], max_tool_iterations=3)
        return teams.RoundRobinGroupChat([agent])

    pentad.run(tasks("crashes"), team)  # first, so that the other has nothing left to load
    with without_stalls():
        pentad.run(tasks("hangs"), team, timeout=1)
    hung, crashed = by_task()["hangs"], by_task()["crashes"]
    assert (hung.status, crashed.status) == ("timeout", "crashed")
    assert "no model" in crashed.stop_reason and hung.total_tokens > 0
    assert [span.tool_name for span in hung.spans if span.is_call] == ["search", "wait"]
    assert hung.spans[1].documents[0].text == "a passage"


def test_an_unwrapped_teams_spans_join_the_attempt():
    import research

    async def agent(question):
        return await research.careful_team().run(task=question)

    pentad.run(tasks(QUESTION, expected="Sela"), agent)
    (run,) = stored()
    assert (run.success, run.marks) == (True, ["tokens_lower_bound"])
    assert [span.tool_name for span in run.spans if span.is_call] == ["search", "search"]


def test_the_research_example_compares_and_its_lenient_critic_is_named(cli):
    boards = {}
    for variant in ("lenient", "careful"):
        agent = f"{EXAMPLES}/research.py:{variant}_team"
        file = EXAMPLES / "research_tasks.jsonl"
        done = cli("run", file, "--agent", agent, "--batch", variant, "--json")
        boards[variant] = {finding["code"] for finding in json.loads(done.stdout)["findings"]}
    assert "rubber_stamp_critic" in boards["lenient"] - boards["careful"]
    change = json.loads(cli("compare", "lenient", "careful", "--json").stdout)["figures"][
        "pass_at_1"
    ]
    assert (change["b"], change["verdict"]) == (1, "better")
    assert 0 < change["low"] < change["difference"] == pytest.approx(8 / 12)
    query = "SELECT failure_stage FROM runs WHERE NOT success"
    assert json.loads(cli("sql", query, "--json").stdout) == [{"failure_stage": "verification"}] * 8


def test_the_sql_example_is_graded_by_its_rows(cli):
    cli("run", EXAMPLES / "sql_tasks.jsonl", "--agent", f"{EXAMPLES}/text_to_sql.py:team")
    grades = {task: run.success for task, run in by_task().items()}
    assert grades == {"count": True, "filter": True, "sum": True, "join": False}
