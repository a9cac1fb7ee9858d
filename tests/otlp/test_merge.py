"""How arriving spans become stored runs, through the server."""

import json
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import pytest

from pentad.ingest import merge, trace_limit
from pentad.ingest.record import prepare
from pentad.model.run import Verdict
from pentad.model.settings import Price
from pentad.store.runs.records import save_runs
from pentad.store.schema.runs import RUNS_PER_BLOCK
from tests.support.masks import hidden
from tests.support.otlp import (
    START_NS,
    arrived,
    as_json,
    llm,
    post,
    send,
    span,
    spans_in,
    stored,
    trace_id,
)
from tests.support.server import in_process

AGENT = {"openinference.span.kind": "AGENT"}


@pytest.mark.parametrize("operation", ["invoke_agent", "chat"])
def test_usage_that_a_parent_repeats_counts_once(any_api, operation):
    for trace, order in enumerate([[(0, 1)], [(0,), (1,)], [(1,), (0,)]], 1):
        outer = llm() | {"gen_ai.operation.name": operation}
        spans = span(1, None, outer, trace=trace), span(2, 1, llm(), trace=trace)
        for places in order:
            send(any_api, *(spans[place] for place in places))
    totals = [(run.total_tokens, run.cost_usd) for run in stored(any_api.workspace)]
    assert totals == [(100, pytest.approx(90 * 2.5e-6 + 10 * 10e-6))] * 3


NO_TEXT = ["no_question", "no_answer"]


def test_cached_tokens_are_priced_once_in_either_style(any_api):
    any_api.workspace.settings.prices["m"] = Price(input=3, output=15, cached=0.3)
    styles = [
        llm(10_000, 100) | {"gen_ai.usage.cache_read.input_tokens": 9000},
        llm(1000, 100) | {"gen_ai.usage.cache_read_input_tokens": 9000},
    ]
    for trace, usage in enumerate(styles, 1):
        send(any_api, span(1, None, usage | {"gen_ai.request.model": "m"}, trace=trace))
    send(any_api, span(1, None, styles[0] | {"gen_ai.request.model": "unheard-of"}, trace=3))
    found = [(run.input_tokens, run.cost_usd) for run in stored(any_api.workspace)]
    assert found == [(10_000, pytest.approx(0.0072))] * 2 + [(10_000, None)]


def test_every_order_gives_one_trace_and_a_missing_root_is_marked(any_api):
    def steps(trace):
        return [
            span(n, n - 1, {"input.value": f"in {name}", "output.value": f"out {name}"}, **fields)
            for n, name in enumerate("RAB", 1)
            for fields in [{"trace": trace, "name": name}]
        ]

    for trace, order in enumerate(permutations(range(3)), 1):
        for place in order:
            send(any_api, steps(trace)[place])
    runs = stored(any_api.workspace)
    for run in runs:
        run.run_id = None
    assert runs == [runs[0]] * 6
    assert (runs[0].name, runs[0].input, runs[0].output) == ("R", "in R", "out R")
    assert [step.name for step in runs[0].spans] == ["R", "A", "B"] and runs[0].marks is None

    send(any_api, *reversed(steps(7)[1:]))
    run = stored(any_api.workspace)[-1]
    assert (run.name, run.input, run.output, run.marks) == ("A", "in A", "out A", ["missing_root"])
    assert len(any_api.get("/v2/traces", start="2020-01-01T00:00:00Z")["traces"]) == 7


def test_escaped_json_is_readable_and_plain_text_is_left_alone(any_api):
    said = {"input.value": json.dumps({"q": "안녕하세요"}), "input.mime_type": "application/json"}
    more = {"output.value": r"C:\users\uc548", "own": json.dumps(["서울"])}
    send(any_api, span(1, None, said | more))
    trace = any_api.get(f"/v2/traces/{trace_id(1)}")
    assert (trace["input"], trace["output"]) == ("안녕하세요", r"C:\users\uc548")
    assert stored(any_api.workspace)[0].spans[0].attributes["own"] == '["서울"]'


@pytest.mark.parametrize("bad", ["\0", "\ud800"], ids=["nul", "surrogate"])
def test_unstorable_characters_are_replaced(any_api, bad):
    text = f"a{bad}b"
    request = as_json([span(n, 1 if n > 1 else None) for n in range(1, 11)])
    values = {text: text, "session.id": text, "output.value": json.dumps({"k": text})}
    attributes = [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]
    spans_in(request)[0] |= {"name": text, "attributes": attributes}
    assert post(any_api, request).json() == {}
    [run] = stored(any_api.workspace)
    assert len(run.spans) == 10
    assert run.name == run.thread_id == run.spans[0].attributes["a\ufffdb"] == "a\ufffdb"
    assert json.loads(run.spans[0].content)["k"] in ("a\ufffdb", "a\0b")  # JSON can escape it


def test_a_key_is_stored_nowhere(any_workspace):
    key, header = "sk-proj-" + "Ab1x" * 8, "Basic dXNlcjpodW50ZXIy"
    attributes = llm() | {
        "llm.invocation_parameters": json.dumps({"api_key": key, "max_tokens": 50}),
        "llm.input_messages.0.message.content": f"Use {key} now",
        "http.request.header.authorization": [header],
    }
    failing = span(1, None, attributes, error=f"Bad key {key}")
    failing.events.add(name="exception").attributes.add(key="m").value.string_value = key
    # The settler ends first: reading the store's files drops this process's locks on them.
    with in_process(any_workspace) as api:
        send(api, failing, span(2, 1))
        send(api, failing, span(3, 1))
    shown = repr(stored(any_workspace))
    assert key not in shown and header not in shown and '"max_tokens": 50' in shown
    assert "Use § now" in hidden(shown)
    assert not any(key.encode() in file.read_bytes() for file in Path().glob("pentad.db*"))


def test_cycles_and_absurd_clocks_are_stored_and_marked(any_api):
    send(any_api, span(1, 2, llm()), span(2, 1, llm()), span(3, 3))
    clocks = [(0, 0), (START_NS, START_NS - 1), (2**64 - 2, 2**64 - 1), (START_NS // 10**6,) * 2]
    for trace, (start, end) in enumerate(clocks, 2):
        send(any_api, span(1, trace=trace, start_time_unix_nano=start, end_time_unix_nano=end))
    looped, *untimed = stored(any_api.workspace)
    assert (looped.marks, looped.total_tokens) == (["parent_cycle", "missing_root", *NO_TEXT], 100)
    assert [(run.marks, run.latency_ms) for run in untimed] == [
        (["absurd_clock", *NO_TEXT], None)
    ] * 4
    for run in (looped, *untimed):
        assert len(any_api.get(f"/v2/traces/{run.run_id}")["spans"]) == len(run.spans)
    assert len(any_api.get("/v2/spans", start="2020-01-01T00:00:00Z")["spans"]) == 7


def test_of_two_spans_with_one_id_the_longer_is_kept(api):
    early, late = span(1, name="early"), span(1, name="late", end_time_unix_nano=START_NS + 10**9)
    for project, order in enumerate(permutations([early, late])):
        other = api.other(str(project))
        for each in order:
            send(other, each)
        assert [step.name for step in stored(other.workspace)[0].spans] == ["late"]


def test_verdicts_and_labels_outlast_resends_but_not_a_new_answer(any_api):
    workspace, answer = any_api.workspace, span(2, 1, llm() | {"output.value": "Yes."})
    send(any_api, answer)
    [run] = stored(workspace)
    verdict = Verdict(supported=True, claim_text="Yes.", verifier="local")
    run.verdicts = [verdict]
    run.failure_stage, run.root_cause = "reasoning", "guessed"
    with workspace.store.write() as tx:
        save_runs(tx, workspace.project_id, [prepare(run, workspace.settings)])

    send(any_api, answer)
    assert stored(workspace) == [run]
    send(any_api, span(3, 1))
    [grown] = stored(workspace)
    assert [(s.seq, s.eval_meta) for s in grown.events] == [(1, None), (2, None), (3, verdict)]
    send(any_api, span(1, None, {"output.value": "No."}))
    [changed] = stored(workspace)
    assert changed.verdicts is None and changed.root_cause == "guessed"


def test_spans_past_the_limit_are_rejected_but_for_the_root(any_api, monkeypatch):
    monkeypatch.setattr(trace_limit, "MOST_SPANS", 5)
    assert send(any_api, *(span(n, 1) for n in range(2, 9))).rejected_spans == 2
    assert "over 5 spans" in send(any_api, span(9, 1), span(1, trace=2)).error_message
    assert len(stored(any_api.workspace)) == 2
    assert send(any_api, span(9, 1), span(2, 1)).rejected_spans == 1
    assert send(any_api, span(1), span(2, 1)).rejected_spans == 0
    sizes = sorted((len(run.spans), run.is_whole) for run in stored(any_api.workspace))
    assert sizes == [(1, True), (6, True)]


def test_senders_that_share_traces_lose_nothing(any_api):
    spans = [span(n, 1 if n > 1 else None, trace=t) for n in range(1, 9) for t in range(1, 6)]

    def deliver(place):
        if place % 2:  # as another process would
            merge.merge_spans(any_api.workspace, arrived([spans[place]]))
        else:
            send(any_api, spans[place])

    with ThreadPoolExecutor(12) as senders:
        list(senders.map(deliver, range(len(spans))))
    assert [(len(run.spans), run.marks) for run in stored(any_api.workspace)] == [(8, NO_TEXT)] * 5


def test_a_span_is_found_by_its_id_in_any_block_of_runs(any_api):
    send(any_api, *(span(trace, trace=trace) for trace in range(1, RUNS_PER_BLOCK + 3)))
    for number in (1, RUNS_PER_BLOCK + 2):
        assert any_api.get(f"/v2/spans/{number:016x}")["traceUuid"] == trace_id(number)
    send(any_api, span(1, trace=9999))
    assert any_api.get(f"/v2/spans/{1:016x}")["traceUuid"] == trace_id(9999)
