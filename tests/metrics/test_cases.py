"""How runs, spans and threads become cases."""

from datetime import UTC, datetime

from pentad.formats.read import read_files
from pentad.model.case import case_from_run, case_from_span
from pentad.model.run import Run, Source, Span, ToolCall, Turn
from pentad.model.settings import Settings
from pentad.scoring.thread_case import case_from_thread

PAGES = [Source("1", "Open at 9.", title="Hours"), Source("2", "Hats.")]
SPANS = [
    Span(kind="agent", seq=0, span_id="root", input="When?", content="At 9."),
    Span(kind="agent", seq=1, span_id="rag", parent_id="root", attributes={"expected": "9"}),
    Span(kind="retriever", seq=2, span_id="r1", parent_id="rag", documents=PAGES),
    Span(kind="retriever", seq=3, span_id="r2", parent_id="rag", documents=PAGES[1:]),
    Span(
        kind="tool",
        seq=4,
        span_id="t",
        parent_id="root",
        tool_name="clock",
        tool_args={"city": "서울"},
        tool_result="8",
    ),
]
RETRIEVED = ["Hours\nOpen at 9.", "Hats."]
CALLED = [ToolCall("clock", {"city": "서울"}, "8")]


def test_spans_supply_what_a_run_does_not_state():
    case = case_from_run(Run(spans=SPANS))
    assert (case.retrieval_context, case.tools_called) == (RETRIEVED, CALLED)
    stated = case_from_run(Run(spans=SPANS, sources=[], tools_called=[]))
    assert (stated.retrieval_context, stated.tools_called) == ([], [])
    bare = case_from_run(Run(output="Hi."))
    assert (bare.retrieval_context, bare.tools_called, bare.trace, bare.turns) == (None,) * 4


def test_a_span_is_judged_on_its_own_work():
    run = Run(run_id="r", spans=SPANS, expected="the run's")
    rag, call = case_from_span(run, SPANS[1]), case_from_span(run, SPANS[4])
    assert (rag.retrieval_context, rag.tools_called, rag.expected) == (RETRIEVED, [], "9")
    assert [span.span_id for span in rag.trace] == ["rag", "r1", "r2"]
    assert (call.input, call.output, call.expected) == ('{"city":"서울"}', "8", None)
    assert (call.target, call.span_id, call.run) == ("span", "t", None)


def test_spans_that_are_each_others_parent_are_taken_once():
    spans = [Span(kind="other", span_id=a, parent_id=b) for a, b in ("ab", "ba")]
    assert len(case_from_span(Run(spans=spans), spans[0]).trace) == 2


def test_a_thread_is_its_runs_in_order_of_time():
    def at(hour, **fields):
        return Run(started_at=datetime(2026, 1, 1, hour, tzinfo=UTC), **fields)

    runs = [at(2, input="Thanks."), at(1, input="When?", output="At 9.", spans=SPANS), at(3)]
    assert case_from_thread("t", runs).turns == [
        Turn("user", "When?"),
        Turn("assistant", "At 9.", RETRIEVED, CALLED),
        Turn("user", "Thanks."),
        Turn("assistant", ""),
    ]
    assert case_from_thread("t", [at(3)]).turns is None


def test_a_chat_log_is_a_conversation_that_loses_no_call(shared):
    path = shared / "data" / "tau" / "tau-bench-gpt-4o-airline.json.gz"
    for located in read_files([path], Settings()):
        case = case_from_run(located.run)
        assert case.turns[0].role == "user"
        assert [
            call for turn in case.turns for call in turn.tools_called or ()
        ] == case.tools_called
