"""Traces recorded from real tracers, through the server and from files."""

import json
import random
from collections import Counter

import pytest

from pentad.formats.otlp.assemble import runs_of
from pentad.ingest.merge import merge_spans
from pentad.server.web.views.timeline import timeline_of
from tests.support import otlp
from tests.support.otlp import arrived, post, recorded_spans, send, stored

IN_PROTOBUF = [
    *("autogen_native", "autogen_openinference", "autogen_openinference_wrapped"),
    *("openinference_openai", "openllmetry_openai"),
    *("pydantic_ai", "pydantic_ai_batches", "pydantic_ai_v2"),
]


@pytest.fixture
def recordings(shared):
    folder = shared / "data" / "otlp"
    found = json.loads((folder / "expected.json").read_text())
    return {n: r | {"files": [folder / file for file in r["files"]]} for n, r in found.items()}


def tokens(recording):
    seen = recording["in_the_spans"]
    source = seen if seen["model_spans"] else recording["what_really_happened"]
    return source["input_tokens"], source["output_tokens"]


def test_each_recording_sent_twice_is_one_run_with_its_tokens_and_calls(any_api, recordings):
    for name, recording in recordings.items():
        api = any_api.other(name)
        for file in [*reversed(recording["files"]), *recording["files"]]:
            reply = post(api, file.read_bytes(), {"content-type": recording["content_type"]})
            assert reply.status_code == 200
        [run] = stored(api.workspace)
        seen, real = recording["in_the_spans"], recording["what_really_happened"]
        assert (run.input_tokens, run.output_tokens) == tokens(recording), name
        assert run.is_whole and "FINAL ANSWER" in run.output and "cost" in run.input
        calls = [span for span in run.spans if span.is_call]
        assert len(calls) == real["tool_calls_requested"], name
        assert all(call.tool_args and call.result_seq for call in calls)
        assert sum(c.tool_error is not None for c in calls) == real.get("tool_results_is_error", 0)
        assert Counter(call.tool_name for call in calls if call.span_id) == seen["tool_spans"]
        assert sum(span.kind == "llm" for span in run.spans) == seen["model_spans"]
        set_up = 2 if name.startswith("autogen") else 0
        assert len(api.get(f"/v2/traces/{run.run_id}")["spans"]) == seen["spans"] - set_up
        for agent, (given, made) in real.get("tokens_by_agent", {}).items():
            name_there = None if agent == "(selector)" else agent
            own = [s for s in run.spans if s.kind == "llm" and s.agent_name == name_there]
            assert sum(span.tokens for span in own) == given + made
            assert {span.overhead for span in own} == {agent == "(selector)"}


@pytest.mark.parametrize("name", IN_PROTOBUF)
def test_order_splitting_and_resends_change_nothing(any_api, recordings, name):
    spans = recorded_spans(*recordings[name]["files"])
    send(any_api, *spans)
    mixed, rng, api = spans * 2, random.Random(name), any_api.other("mixed")
    rng.shuffle(mixed)
    while mixed:
        size = rng.randint(1, 12)
        assert not send(api, *mixed[:size]).rejected_spans
        del mixed[:size]
    assert api.drain() == []
    assert stored(api.workspace) == stored(any_api.workspace)


def test_a_team_is_whole_only_once_it_has_ended(workspace, recordings):
    spans = recorded_spans(*recordings["autogen_native"]["files"])
    ending = next(s for s in spans if "GroupChatTermination" in str(s.attributes))
    for span in sorted(spans, key=lambda span: span.end_time_unix_nano):
        assert not any(run.is_whole for run in stored(workspace))
        merge_spans(workspace, arrived([span]))
        if span is ending:
            break
    merge_spans(workspace, arrived(spans))
    [run] = stored(workspace)
    assert (run.is_whole, run.name, run.terminated_by) == (True, "RoundRobinGroupChat", "approve")


def test_two_runs_of_one_team_stay_apart(recordings):
    files = recordings["autogen_native"]["files"]
    first, second = recorded_spans(*files), recorded_spans(*files)
    for record in (each for span in second for each in (span, *span.links)):
        record.trace_id = record.trace_id[::-1]
    assert [len(run.spans) for run in runs_of(arrived(first + second))] == [68, 68]


def test_eval_reads_saved_files_and_joins_those_of_one_run(cli, workspace, recordings):
    files = [file for recording in recordings.values() for file in recording["files"]]
    done = cli("eval", *files[::2], *files[1::2], "--batch", "saved")
    assert done.returncode == 0, done.stderr
    found = Counter((run.input_tokens, run.output_tokens) for run in stored(workspace))
    assert found == Counter(map(tokens, recordings.values()))


def test_json_gives_what_protobuf_does(api, recordings):
    spans = recorded_spans(*recordings["autogen_openinference"]["files"])
    other = api.other("json")
    send(api, *spans)
    assert post(other, otlp.as_json(spans), zipped=True).json() == {}
    assert stored(other.workspace) == stored(api.workspace)


def test_a_teams_timeline_leaves_out_its_plumbing(workspace, recordings):
    merge_spans(workspace, arrived(recorded_spans(*recordings["autogen_native"]["files"])))
    [run] = stored(workspace)
    shown, every = (timeline_of(run, show, 1, None).steps for show in ("", "all"))
    assert len(every) > 3 * len(shown)
    assert all(
        span in [step.span for step in shown] for span in run.spans if span.is_call or span.is_turn
    )
