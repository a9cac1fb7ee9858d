"""What real frameworks export, replayed from `frameworks/recordings/` and for two of them live."""

import copy
import json
import random
import re
from pathlib import Path

import pytest

from pentad.formats.otlp.assemble import runs_of
from pentad.ingest.record import prepare
from pentad.metrics.facts.derivation import derive
from pentad.metrics.grounding.brief import brief_of
from pentad.metrics.grounding.sources import has_evidence, tool_results
from pentad.model.case import case_from_run
from pentad.model.settings import SearchSettings, Settings, TraceSettings
from tests.otlp.frameworks import setups
from tests.otlp.frameworks.loopback import ANSWER, THINKING, loopback
from tests.otlp.frameworks.replay import arrived, recorded
from tests.support.needs import ROOT, absent
from tests.support.otlp import arrived as arrived_from
from tests.support.otlp import encoded, post, recorded_spans, stored
from tests.support.server import until
from tests.support.verifier import real_verifier

QUESTION = "When does the ferry to Skerry leave?"
ENDLESS, REFUND = "Keep looking until you find a night ferry.", "Refund my ticket."
TIMETABLE = "The ferry to Skerry leaves at noon from pier 4. A ticket costs 12 euros."
CALL = ("timetable", {"query": "Skerry"}, TIMETABLE)
BROKEN = "Break down, please."
# Each has a test of its own.
APART = {"smolagents", "agno", "haystack", "dspy", "anthropic", "google-adk-no-content"}
APART |= {"ag2", "openlit", "beeai", "logfire", "instructor", "mastra", "traceloop", "langchain-js"}
APART |= {"ag2-classic", "mlflow", "mistral", "langtrace", "gemini", "ollama"}
APART |= {"semantic-kernel", "agentscope", "genkit", "langchain-otel", "laminar", "voltagent"}
APART |= {"mcp-agent", "langfuse-js", "openai-agents-js"}
APART |= {"bedrock", "bedrock-otel", "gemini-otel", "litellm", "llamaindex-traceloop"}
APART |= {"openai-agents-otel", "openai-agents-otel-chat", "agno-traceloop"}
WITH_TEXT = [name for name in setups.SETUPS if name not in APART]
ONE_RUN = ("langfuse", "openai", "openai-latest")
WITH_LIMIT = [name for name in WITH_TEXT if name not in ONE_RUN]
WITH_PAUSE = [name for name in WITH_LIMIT if name not in ("llamaindex", "crewai")]
WITH_RETRIEVER = [name for name in WITH_TEXT if name.startswith(("lang", "llama"))]


def replayed(name, question=None):
    runs = sorted(runs_of(arrived(name)), key=lambda r: r.spans[0].started_at)
    prepared = [prepare(run, Settings()) for run in runs]
    return [each.run for each in prepared if question in (None, each.run.input)]


def calls(run):
    return [(c.name, c.input_parameters, c.output) for c in case_from_run(run).tools_called]


@pytest.mark.parametrize("name", WITH_TEXT)
def test_question_answer_calls_cost_and_labels_arrive(name):
    assert {run.input for run in replayed(name)} <= {QUESTION, ENDLESS, REFUND}
    first, *_ = answered = replayed(name, QUESTION)
    assert (calls(first), first.total_turns) == ([CALL], 2)
    assert (first.total_tokens, first.cost_usd) == (240, pytest.approx(2 * (15e-6 + 12e-6)))
    for run in answered:  # streamed, guarded, or a chain without tools
        assert (run.output, run.marks, run.terminated_by) == (ANSWER, None, "finished")
        assert has_evidence(run) and run.cost_usd
        assert not any(THINKING in (span.content or "") for span in run.spans if span.is_turn)
        assert (run.thread_id, run.user_id, run.tags) == ("thread-7", "user-3", ["ferries"])
        labels = [run.metadata[key] for key in ("desk", "prompt_version", "release")]
        assert labels == ["north", "3", "1.4.2"]


@pytest.mark.parametrize(
    ("name", "call", "tokens"),
    [
        ("smolagents", CALL, 240),
        ("agno", CALL, 240),
        ("haystack", (*CALL[:2], None), 240),
        ("dspy", CALL, None),
    ],
)
def test_printed_objects_and_answering_tools_are_not_misread(name, call, tokens):
    first, second = replayed(name, QUESTION)
    assert (calls(first), first.total_tokens) == ([call], tokens)
    for run in (first, second):  # the second is code, a stream or a pipeline
        assert (run.output, run.terminated_by, run.thread_id) == (ANSWER, "finished", "thread-7")
        assert not run.marks
        assert not any(ANSWER in source.text for source in tool_results(run, Settings()))


@pytest.mark.parametrize("name", ["agno", "haystack", "dspy"])
def test_a_models_error_is_a_crash_and_no_answer(name):
    [run] = replayed(name, BROKEN)
    assert (run.status, run.output or None) == ("crashed", None)


@pytest.mark.parametrize("name", [*WITH_RETRIEVER, "haystack", "dspy"])
def test_retrieved_documents_arrive(name):
    run = replayed(name, QUESTION)[-1]
    assert {doc.text for span in run.spans for doc in span.documents or ()} == {TIMETABLE}
    assert [span.kind for span in run.spans].count("retriever") == 1


@pytest.mark.parametrize("name", [*WITH_LIMIT, "smolagents", "haystack", "dspy"])
def test_a_limit_of_steps_is_a_loop(name):
    [run] = replayed(name, ENDLESS)
    assert (run.terminated_by, run.marks) == ("max_messages", None)
    is_forced = name in ("crewai", "smolagents", "dspy")
    assert (run.output or None) == (ANSWER if is_forced else None)


@pytest.mark.parametrize("name", [*WITH_PAUSE, "agno", "agentscope", "genkit", "langchain-otel"])
def test_a_pause_for_a_person_is_no_error_and_no_answer(name):
    [run] = replayed(name, REFUND)
    assert (run.status, run.marks, run.output) == ("completed", ["paused"], None)
    assert calls(run) == [("refund", {"query": "Skerry"}, None)]
    assert not any(span.error or span.tool_error for span in run.spans)


def test_a_call_that_the_client_traces_too_counts_once():
    runs = replayed("anthropic")
    assert outlines("anthropic") == [ALONE, CRASHED, WITH_CALL] * 2  # whole, then streamed
    assert sum(run.cost_usd or 0 for run in runs) == pytest.approx(6 * (100e-6 + 100e-6))
    assert calls(runs[-1]) == [CALL] and not any(run.marks for run in runs)
    assert not any("tool_use" in (span.content or "") for span in runs[-1].spans)


def test_the_clients_own_span_counts_where_it_is_the_only_one():
    own = [each for each in arrived("anthropic") if each.span.name.startswith("anthropic.")]
    runs = [prepare(run, Settings()).run for run in runs_of(own)]
    assert sum(run.total_tokens or 0 for run in runs) == 6 * 120
    assert {run.run_id for run in runs} == {each.trace_id for each in own}


def outlines(name):
    return [(r.input, r.output, r.status, r.total_tokens, r.total_turns) for r in replayed(name)]


ALONE, WITH_CALL = (QUESTION, ANSWER, "completed", 120, 1), (QUESTION, ANSWER, "completed", 240, 2)
CRASHED = (BROKEN, None, "crashed", None, 1)


def test_usage_that_is_booked_again_counts_once():
    follow_up = ("And is that daily?", *ALONE[1:])
    assert outlines("ag2") == [WITH_CALL, follow_up, WITH_CALL, CRASHED]
    assert calls(replayed("ag2")[0]) == [CALL]


def test_a_tracers_cost_of_nothing_is_no_price():
    assert outlines("openlit")[:4] == [WITH_CALL, *[ALONE] * 3]
    assert replayed("openlit")[1].cost_usd == pytest.approx(250e-6 + 200e-6)


def test_events_are_no_calls_and_an_error_is_no_output():
    first, streamed, _, broken = outlines("beeai")
    assert (first, streamed, broken[1:3]) == (WITH_CALL, ALONE, ("", "crashed"))
    assert calls(replayed("beeai")[0]) == [CALL]


def test_a_stream_that_is_told_afterwards_is_one_call_of_unknown_length():
    assert outlines("logfire") == [WITH_CALL, *[ALONE] * 4, CRASHED]
    assert [run.latency_ms is None for run in replayed("logfire")[1:4]] == [False, True, False]


def test_a_call_that_is_the_structured_answer_is_no_tool():
    run, broken = replayed("instructor")
    assert (json.loads(run.output), calls(run), run.marks) == ({"answer": ANSWER}, [], None)
    assert (run.input, run.total_tokens, broken.status) == (QUESTION, 120, "crashed")


def test_a_clients_result_is_not_json_that_the_model_wrote():
    assert outlines("mastra")[:2] == [WITH_CALL] * 2
    first, _, endless, broken = replayed("mastra")
    assert (calls(first), endless.terminated_by, endless.output) == ([CALL], "max_messages", "")
    assert broken.marks == ["missing_root", "no_answer"]


def test_the_clients_count_outranks_that_of_a_tracer_round_it():
    assert outlines("traceloop") == [WITH_CALL, CRASHED, ALONE] * 2


def test_a_reply_that_a_cache_gives_again_is_another_run():
    Path("all.pb").write_bytes(recorded("traceloop"))
    spans = recorded_spans(Path("all.pb"))
    again = copy.deepcopy(spans)
    for span in again:
        span.trace_id = span.trace_id[::-1]
        span.end_time_unix_nano += 3 * 10**9
    assert len(runs_of(arrived_from([*spans, *again]))) == 12


def test_a_tools_result_is_taken_out_of_its_message():
    assert outlines("langchain-js")[:3] == [WITH_CALL, WITH_CALL, ALONE]
    first, _, _, endless, broken = replayed("langchain-js")
    assert (calls(first), endless.terminated_by, broken.status) == (
        [CALL],
        "max_messages",
        "crashed",
    )


def test_a_span_round_a_whole_talk_is_no_model_call():
    first, _, broken = outlines("ag2-classic")
    assert (first, broken) == (WITH_CALL, CRASHED)
    first, endless, _ = replayed("ag2-classic")
    assert (calls(first), endless.terminated_by, len(calls(endless))) == ([CALL], "max_messages", 3)


def test_mlflows_own_attributes():
    assert outlines("mlflow") == [WITH_CALL, ALONE, ALONE, CRASHED]
    assert calls(replayed("mlflow")[0]) == [CALL]


@pytest.mark.parametrize("name", ["mistral", "langtrace", "ollama"])
def test_calls_with_no_id_or_in_place_of_text(name):
    assert outlines(name) == [WITH_CALL, ALONE, ALONE, CRASHED]
    assert calls(replayed(name)[0]) == [CALL]


def test_tools_that_the_client_runs_itself_arrive_and_its_tokens_are_a_lower_bound():
    assert outlines("gemini")[1:] == [ALONE, ALONE, CRASHED]
    first, second, *_ = replayed("gemini")
    assert (first.output, calls(first), first.marks) == (ANSWER, [CALL], ["tokens_lower_bound"])
    assert (calls(second), second.marks) == ([], None)


@pytest.mark.parametrize("name", ["semantic-kernel", "agentscope", "genkit", "langchain-otel"])
def test_a_call_a_second_turn_a_stream_in_korean_and_a_failure(name):
    follow_up, korean = (
        ("And is that daily?", *ALONE[1:]),
        ("스케리행 배는 언제 떠나요?", *WITH_CALL[1:]),
    )
    assert outlines(name)[:4] == [WITH_CALL, follow_up, korean, CRASHED]
    first, second, streamed, *_ = runs = replayed(name)
    call = ("Ferries-timetable", *CALL[1:]) if name == "semantic-kernel" else CALL
    assert [calls(run) for run in (first, second, streamed)] == [[call], [], [call]]
    assert first.cost_usd == pytest.approx(2 * (15e-6 + 12e-6))
    loops = [run.terminated_by == "max_messages" for run in runs]
    assert loops == [run.input == ENDLESS for run in runs] and any(loops)


def test_a_prompt_that_is_traced_as_a_tool_is_none():
    assert outlines("semantic-kernel")[-3:] == [ALONE, WITH_CALL, CRASHED]
    assert [len(calls(run)) for run in replayed("semantic-kernel")[-3:]] == [0, 1, 0]


def test_a_failure_that_only_a_tools_result_tells_is_an_error():
    [call] = [span for span in replayed("agentscope")[-1].spans if span.is_call]
    assert (call.tool_result, call.tool_error) == (None, "The board at pier 4 is down.")


def test_documents_in_a_users_message_are_not_the_question():
    assert outlines("genkit")[-3:] == [WITH_CALL, ALONE, ALONE]
    assert case_from_run(replayed("genkit")[-2]).retrieval_context == [TIMETABLE]


def test_a_chain_that_logs_only_its_prompt_and_its_documents_ids():
    run = replayed("langchain-otel")[-1]
    assert (run.input, run.output, run.marks) == (QUESTION, ANSWER, None)
    assert [found.id for span in run.spans for found in span.documents or ()] == ["page-1"]
    assert case_from_run(run).retrieval_context is None
    assert not has_evidence(run) and brief_of(run, Settings()) is None


def test_steps_of_an_unknown_tracer_show_a_tools_failure_and_a_replaced_reply():
    first, second, streamed, broken, endless, failing, replaced = replayed("laminar")
    assert outlines("laminar")[:2] == [WITH_CALL, ("And is that daily?", *ALONE[1:])]
    assert (calls(first), second.thread_id, second.user_id) == ([CALL], "thread-7", "user-3")
    assert (broken.status, endless.terminated_by) == ("crashed", "max_messages")
    [call] = [span for span in failing.spans if span.is_call]
    assert (call.tool_result, call.tool_error) == (None, "The board at pier 4 is down.")
    for run in (streamed, replaced):
        assert (run.output, run.marks) == (None, ["no_answer"])


def test_a_call_that_passes_through_layers_counts_once():
    _, first, second, korean, broken, endless, failing = replayed("mcp-agent")
    assert (first.input, first.output, first.marks) == (QUESTION, ANSWER, None)
    found = [(calls(run), run.total_turns, run.total_tokens) for run in (first, second, endless)]
    assert found == [([CALL], 2, 240), ([], 1, 120), ([CALL] * 3, 3, 360)]
    assert first.cost_usd == pytest.approx(2 * (15e-6 + 12e-6))
    assert (korean.input, endless.terminated_by) == ("스케리행 배는 언제 떠나요?", "max_messages")
    assert (broken.status, broken.output, broken.marks) == ("crashed", None, None)
    assert "release" not in (first.metadata or ())  # the version that it sends is its own
    [error] = [span.tool_error for span in failing.spans if span.tool_error]
    assert error.endswith("The board at pier 4 is down.")


def test_a_session_in_one_trace_pairs_no_question_with_a_later_answer():
    session = replayed("mcp-agent")[0]
    assert (session.input, session.marks) == (None, ["missing_root", "no_question"])
    assert (session.total_turns, session.total_tokens) == (3, 360)


def test_a_failure_that_only_langfuses_level_tells_is_an_error():
    first, second, streamed, broken, endless, failing = replayed("langfuse-js")
    for run in (first, streamed):
        assert (run.output, calls(run), run.total_tokens, run.marks) == (ANSWER, [CALL], 240, None)
    assert first.cost_usd == pytest.approx(2 * (15e-6 + 12e-6))
    assert (first.input, second.input, calls(second)) == (QUESTION, "And is that daily?", [])
    assert (broken.status, broken.output, broken.marks) == ("crashed", None, None)
    assert (endless.status, endless.terminated_by) == ("crashed", "max_messages")
    [call] = [span for span in failing.spans if span.is_call]
    assert (call.tool_result, call.tool_error) == (None, "The board at pier 4 is down.")


def test_the_totals_of_steps_that_are_not_understood_are_a_lower_bound():
    runs = replayed("voltagent")
    assert all(run.is_unread for run in runs)
    assert [run.total_tokens for run in runs if "tokens_lower_bound" in run.marks] == [120] * 6
    named = TraceSettings(input=["input"], output=["output"])
    found = {run.input: run.output for run in runs_of(arrived("voltagent"), named)}
    assert (found[QUESTION], found[ENDLESS], found[REFUND]) == (ANSWER, None, None)


def test_a_guardrails_model_is_overhead():
    guarded = replayed("openai-agents-openinference")[-1]
    assert (guarded.output, guarded.total_tokens, guarded.overhead_tokens) == (ANSWER, 360, 120)


def test_a_tracer_that_captures_no_content_is_marked():
    run = replayed("google-adk-no-content")[0]
    assert (run.marks, run.total_tokens) == (["no_question", "no_answer"], 240)


@pytest.mark.parametrize(
    ("name", "step"),
    [
        ("langgraph-openllmetry", 3),
        ("openai-agents-openinference", 3),
        ("strands", 3),
        ("anthropic", 1),
        ("traceloop", 1),
        ("agentscope", 3),
        ("mcp-agent", 9),
        ("llamaindex", 5),
    ],
)
def test_spans_that_arrive_one_by_one_make_the_same_runs(api, name, step):
    def outline(runs):
        return {
            run.run_id: (
                run.input,
                run.output,
                run.status,
                run.marks,
                run.metadata,
                calls(run),
                run.total_tokens,
                run.total_turns,
            )
            for run in runs
        }

    Path("all.pb").write_bytes(recorded(name))
    spans = recorded_spans(Path("all.pb"))
    random.Random(1).shuffle(spans)
    service = name if name == "mcp-agent" else "desk"  # it passes over the standard variable
    resource = {"service.name": service, "service.version": "1.4.2"}
    for start in range(0, len(spans), step):
        assert post(api, encoded(spans[start : start + step], resource)).status_code == 200
        stored(api.workspace)  # which settles them
    assert outline(stored(api.workspace)) == outline(replayed(name))


@pytest.mark.parametrize("name", setups.SETUPS)
def test_a_recording_names_no_machine(name):
    sent = recorded(name) + recorded(name, "logs")
    assert not re.search(rb'File "/|host\.name|process\.(?!processTicks)', sent)


def test_the_manual_has_the_recorded_versions():
    manual = (ROOT / "docs" / "tracing.md").read_text()
    pins = [re.split("==|(?<=.)@", pins[0])[1] for pins in setups.REQUIREMENTS.values()]
    assert [version for version in pins if version not in manual] == []


def live(name, server, **variables):
    if not setups.is_installed(setups.SETUPS[name].environment):
        absent("The frameworks are not installed: run `make test-tools`")
    with loopback() as model:
        setups.run_app(name, model.url, server.url, server.key, **variables)


def board(server):
    return server.get("/api/board", production=1)


def test_a_live_langgraph_agent_gets_a_right_board_and_supported_claims(serve):
    real_verifier("en")
    server = serve("--grpc-port", "0", environment={"PENTAD_VERIFIER": "local"})
    grpc = {"OTEL_EXPORTER_OTLP_PROTOCOL": "grpc"}
    grpc["OTEL_EXPORTER_OTLP_ENDPOINT"] = f"http://{server.grpc_address}"
    live("langgraph-openinference", server, **grpc)
    assert board(server)["n_runs"] == 4
    until(lambda: server.get("/v2/jobs")["jobs"] == [])
    found = board(server)
    figures = {name: figure["value"] for name, figure in found["figures"].items()}
    assert (found["n_runs"], found["unread"], figures["loop_rate"]) == (4, {"paused": 1}, 0.25)
    assert figures["claim_verified_rate"] == 1


@pytest.mark.parametrize("name", ["pydantic-ai", "langfuse"])
def test_a_live_app_needs_only_the_address_and_the_key(serve, name):
    server = serve()
    live(name, server)
    traces = server.get("/v2/traces")["traces"]
    [trace] = [server.get(f"/v2/traces/{each['uuid']}") for each in traces][-1:]
    assert (trace["input"], trace["output"], trace["threadId"]) == (QUESTION, ANSWER, "thread-7")


def evaluated(cli, shared, name):
    done = cli("eval", shared / "data/cases/traces" / name, "--batch", "cases", "--json")
    return json.loads(done.stdout)


def test_the_shared_langgraph_runs(cli, shared, workspace):
    evaluated(cli, shared, "langgraph.pb.gz")
    runs = stored(workspace)
    asked = "What is the refund window, and where is order A17?"
    assert sorted(run.input for run in runs) == ["And for sale items?", asked, asked, asked]
    for run in runs:
        said = "Refunds are accepted within 30 days of delivery."
        assert run.output == f"{said} Order A17 has shipped."
        assert said in case_from_run(run).retrieval_context


@pytest.mark.parametrize("name", ["openai-agents.pb.gz", "pydantic-ai.pb.gz"])
def test_the_shared_claims_are_supported_by_tools(cli, shared, workspace, monkeypatch, name):
    real_verifier("en")
    monkeypatch.setenv("PENTAD_VERIFIER", "local")
    evaluated(cli, shared, name)
    assert [[v.supported for v in run.verdicts] for run in stored(workspace)] == [[True] * 2] * 2


@pytest.mark.parametrize(
    ("name", "tokens", "cost"),
    [
        ("google-adk.json", 18, 0.0000142),
        ("thinking-tokens.json", 3100, 0.00555),
        ("cache-write.json", 100_200, 0.3768),
    ],
)
def test_the_shared_usage(cli, shared, workspace, name, tokens, cost):
    assert evaluated(cli, shared, name)["unread"] == {}
    for run in stored(workspace):
        assert (run.total_tokens, run.cost_usd) == (tokens, pytest.approx(cost))
    if name == "google-adk.json":
        assert (run.input, run.output) == ("When does the ferry leave?", "At noon.")


def test_the_shared_interrupt_is_no_tool_error(cli, shared):
    [tool] = evaluated(cli, shared, "graph-interrupt.json")["tools"]
    assert (tool["calls"], tool["errors"]) == (1, 0)


@pytest.mark.parametrize("name", ["bedrock", "bedrock-otel"])
def test_bedrocks_parts_are_read_and_not_printed(name):
    plain, in_json, failed, streamed, guarded, cited, broken = replayed(name)
    for run in (plain, in_json, failed, streamed, guarded, cited):
        assert (run.input.removeprefix("[document]\n"), run.output) == (QUESTION, ANSWER)
        assert not run.marks
    assert (calls(plain), plain.total_tokens) == ([CALL], 240)
    assert json.loads(calls(in_json)[0][2]) == {"pier": "pier 4"}
    assert broken.status == "crashed"


@pytest.mark.parametrize(
    ("name", "place"), [("bedrock", 2), ("bedrock-otel", 2), ("gemini-otel", 1)]
)
def test_a_failure_that_only_the_next_prompt_tells_is_no_result(name, place):
    [call] = [span for span in replayed(name)[place].spans if span.is_call]
    assert call.tool_result is None and call.tool_error.endswith("pier 4 is shut")


@pytest.mark.parametrize("name", ["gemini-otel", "litellm"])
def test_an_answer_in_a_trace_apart_has_its_call_and_a_mark(name):
    whole, *_, asking, answering = replayed(name)
    assert (calls(whole), whole.total_tokens, whole.marks) == ([CALL], 240, None)
    assert asking.marks == ["paused"]
    assert (answering.output, calls(answering)) == (ANSWER, [CALL])
    assert answering.marks == ["tokens_lower_bound"]


@pytest.mark.parametrize("name", ["gemini-otel", "litellm"])
def test_a_call_in_two_traces_counts_where_it_has_its_result(name):
    settings = Settings(search=SearchSettings(tools=("timetable",)))
    *_, asking, answering = (derive(run, settings) for run in replayed(name))
    assert (asking.tools, asking.facts.tool_calls, asking.facts.n_search) == ([], 0, 0)
    assert [use.calls for use in answering.tools] == [1]
    assert (asking.facts.grounded, answering.facts.grounded) == (None, True)


@pytest.mark.parametrize("name", WITH_PAUSE)
def test_a_call_that_awaits_approval_is_not_counted_as_made(name):
    [run] = replayed(name, REFUND)
    assert derive(run, Settings()).facts.tool_calls == 0


@pytest.mark.parametrize("name", ["openai-agents-otel", "openai-agents-otel-chat"])
def test_replies_that_a_tracer_prints_are_read_as_replies(name):
    plain, streamed, endless, broken = replayed(name)
    for run in (plain, streamed):
        assert (run.output, calls(run), run.total_tokens, run.marks) == (ANSWER, [CALL], 240, None)
        assert {span.agent_name for span in run.spans if span.is_turn} == {"desk"}
    assert (endless.output, endless.terminated_by) == (None, "max_messages")
    assert (broken.output, broken.terminated_by) == (None, "error")


def test_agnos_printed_result_is_the_tools_result_or_its_error():
    whole, failing = replayed("agno-traceloop")
    assert (whole.input, whole.output, calls(whole)) == (QUESTION, ANSWER, [CALL])
    [call] = [span for span in failing.spans if span.is_call]
    assert (call.tool_result, call.tool_error) == (None, "pier 4 is shut")


def test_llamaindex_whose_every_step_is_a_task():
    whole, failing, broken, query = replayed("llamaindex-traceloop")
    assert (whole.input, whole.output, calls(whole)) == (QUESTION, ANSWER, [CALL])
    [call] = [span for span in failing.spans if span.is_call]
    assert (call.tool_result, call.tool_error) == (None, "pier 4 is shut")
    assert (broken.status, broken.output) == ("crashed", None)
    assert (query.input, case_from_run(query).retrieval_context) == (QUESTION, [TIMETABLE])


def test_the_agents_sdk_for_javascript():
    run, endless = replayed("openai-agents-js")
    assert (run.input, run.output, calls(run), run.total_tokens) == (QUESTION, ANSWER, [CALL], 240)
    assert endless.marks == ["missing_root", "no_answer"]
