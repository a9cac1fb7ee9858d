"""Completing a run and deriving its facts, which every stored run pays for.

CPU time, the best of several repeats. The plain run is a traced agent with four model calls, four
tool calls and a closing message. Growth is the time for ten times the size over the time for the
size itself, for the worst of several awkward outputs under each grader, and of several span trees.
"""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta

from benchmarks.harness import Measurement, main
from pentad.metrics.facts.completion import complete
from pentad.metrics.facts.derivation import derive
from pentad.model.run import Run, Span
from pentad.model.settings import Settings

SETTINGS = Settings()
START = datetime(2025, 6, 1, tzinfo=UTC)
PHRASES = (
    "The plant makes 1,200 units a day as of 2024. ",
    "공장은 2024년에 1만 2천 개를 만든다.\n",
    "FINAL ANSWER ",
    "I cannot APPROVE ",
    '{"a": [',
    "objective: ",
    "1,",
    " ",
    "<script ",
)
GRADERS = {
    "answer": "1200",
    "gaia": "1200",
    "fields": {"a": 1},
    "structure": None,
    "objective": "max",
}


def plain_run() -> Run:
    spans = [Span(kind="agent", span_id="root", started_at=START, latency_ms=900)]
    for step in range(4):
        shared = {
            "parent_id": "root",
            "agent_name": "solver",
            "started_at": START + timedelta(milliseconds=200 * step),
            "latency_ms": 90,
        }
        used = {"model_name": "gpt-4o", "input_tokens": 400, "output_tokens": 30}
        spans.append(Span(kind="llm", span_id=f"m{step}", content="Checking.", **used, **shared))
        spans.append(
            Span(kind="tool", span_id=f"t{step}", tool_name="price", tool_result="24", **shared)
        )
    spans.append(Span(kind="message", agent_name="solver", content="FINAL ANSWER: 96"))
    return Run(input="What do four kettles cost?", expected="96", spans=spans)


def long_output(phrase: str, size: int, grader: str) -> Run:
    text = "x" + phrase * (size // len(phrase)) + "x"
    spans = [
        Span(kind="tool", tool_name="search", tool_result=text + "</p>"),
        Span(kind="message", agent_name="solver", content=text),
        Span(kind="message", agent_name="critic", content=text),
    ]
    return Run(spans=spans, grader=grader, expected=GRADERS[grader], facts=["7"], started_at=START)


def many_spans(parent_of: Callable[[int, int], int], count: int) -> Run:
    spans = [
        Span(
            kind="llm",
            span_id=str(place),
            parent_id=str(parent_of(place, count)),
            agent_name="critic" if place % 2 else "solver",
            content="Not yet." if place % 2 else f"FINAL ANSWER: {place}",
            model_name="gpt-4o",
            input_tokens=place,
            output_tokens=1,
        )
        for place in range(count)
    ]
    return Run(spans=spans, expected="96")


def seconds(make: Callable[..., Run], *arguments: object, runs: int = 1, repeats: int = 2) -> float:
    times = []
    for _ in range(repeats):
        made = [make(*arguments) for _ in range(runs)]
        started = time.process_time()
        for run in made:
            complete(run, SETTINGS)
            derive(run, SETTINGS)
        times.append((time.process_time() - started) / runs)
    return min(times)


def measure(scale: float) -> Iterator[Measurement]:
    plain = seconds(plain_run, runs=200, repeats=15)
    yield Measurement("Facts of a plain run of ten spans", plain * 1e6, "µs", at_most=150)

    size = int(1_000_000 * scale)
    times = [
        [seconds(long_output, phrase, each, grader) for each in (size // 10, size)]
        for phrase in PHRASES
        for grader in GRADERS
    ]
    yield Measurement(f"Facts of {size:,} characters, worst", max(t for _, t in times), "s")
    yield Measurement(
        "Growth with the output, worst", max(b / a for a, b in times), "×", at_most=20
    )

    count = int(5000 * scale)
    shapes = (lambda place, _: 0, lambda place, _: place - 1, lambda place, n: (place + 1) % n)
    times = [
        [seconds(many_spans, shape, each) for each in (count // 10, count)] for shape in shapes
    ]
    yield Measurement(f"Facts of {count:,} spans, worst", max(t for _, t in times) * 1e3, "ms")
    yield Measurement("Growth with the spans, worst", max(b / a for a, b in times), "×", at_most=20)


if __name__ == "__main__":
    main(measure)
