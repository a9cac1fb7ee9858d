"""One run, for the terminal."""

from collections.abc import Iterator, Sequence

import orjson
from rich.table import Table
from rich.text import Text

from pentad.cli.terminal.cascade_view import passage_rows
from pentad.cli.terminal.claims_view import marked_answer, print_claims
from pentad.cli.terminal.output import console
from pentad.metrics.facts.cascade import Passage
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.model.annotation import Annotation
from pentad.model.run import Run, Span
from pentad.model.score import Score
from pentad.text.terminal import printable

SHOWN_CHARACTERS = 300
MARKED_CHARACTERS = 4000

Row = tuple[str, object]


def print_run(
    run: Run,
    scores: Sequence[Score],
    labels: Sequence[Annotation] = (),
    *,
    passage: Passage | None = None,
    full: bool = False,
) -> None:
    place = f"  {run.batch_id}/{run.task_id}/{run.attempt}" if run.batch_id else ""
    _section(f"Run {run.run_id}{place}", list(_summary(run)), full)
    _section("Cascade", list(passage_rows(passage)) if passage else [], full)
    _section("Steps", [row for span in run.spans for row in _step(span)], full)
    _section("Scores", [(score.metric, _score(score)) for score in scores], full)
    _section("Labels", list(map(_label, labels)), full)
    print_claims(run)


def _section(title: str, rows: Sequence[Row], full: bool) -> None:
    if not rows:
        return
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", max_width=22, overflow="fold")
    table.add_column(overflow="fold")
    for label, value in rows:
        if isinstance(value, Text):  # a marked answer is no use cut short
            is_cut = not full and len(value) > MARKED_CHARACTERS
            shown = value[:MARKED_CHARACTERS] + "… (see --full)" if is_cut else value
            table.add_row(Text(label), shown)
        elif value is not None:
            text = value if isinstance(value, str) else orjson.dumps(value).decode()
            if not full and len(text) > SHOWN_CHARACTERS:
                text = f"{text[:SHOWN_CHARACTERS]}… ({len(text):,} characters; see --full)"
            table.add_row(Text(printable(label)), Text(printable(text)))
    console().print(Text(printable(title), style="bold"), table, "", sep="\n")


def _summary(run: Run) -> Iterator[Row]:
    verdict = {True: "right", False: "wrong", None: run.grade_error or "not graded"}[run.success]
    yield "verdict", f"{verdict} ({run.graded_by})" if run.graded_by else verdict
    endings = [run.status, run.terminated_by, run.stop_reason]
    yield "ended", ", ".join(dict.fromkeys(filter(None, endings)))
    where = ", ".join(filter(None, [run.failure_stage, f"source: {run.cause_source}"]))
    yield "cause", run.root_cause and f"{run.root_cause} ({where}). {run.cause_note or ''}".strip()
    yield "team", run.team
    yield "model", run.model_name
    spent = [
        None if run.total_turns is None else f"{run.total_turns:,} turns",
        None if run.total_tokens is None else f"{run.total_tokens:,} tokens",
        None if run.cost_usd is None else f"${run.cost_usd:.4f}",
        None if run.latency_ms is None else f"{run.latency_ms / 1000:,.1f} s",
    ]
    yield "took", ", ".join(filter(None, spent)) or None
    yield "marked", ", ".join(run.marks or ()) or None
    yield "input", run.input
    yield from ((turn.role, turn.content) for turn in run.turns or ())
    yield "output", marked_answer(run) if claim_verdicts(run) else run.output
    yield "expected", run.expected


def _step(span: Span) -> Iterator[Row]:
    who = span.agent_name or span.agent_role or span.name or span.kind
    if span.is_call:
        arguments = "" if span.tool_args is None else orjson.dumps(span.tool_args).decode()
        yield who, f"calls {span.tool_name or span.name} {arguments}"
        result = span.tool_result if span.tool_error is None else span.tool_error
        yield ("  failed" if span.call_failed else "  returned"), result
    elif span.selected_next_agent:
        verb = "hands over to" if span.kind == "handoff" else "chooses"
        yield who, f"{verb} {span.selected_next_agent}"
    elif span.kind != "verdict":
        yield who, span.content or span.error


def _label(label: Annotation) -> Row:
    said = {True: "pass", False: "fail", None: label.value}[label.passed]
    about = label.claim_id or label.name or label.span_id or "the run"
    return about, f"{said} ({label.source}). {label.explanation or ''}".strip()


def _score(score: Score) -> str:
    if score.value is None:
        return f"{score.status}: {score.reason}"
    verdict = {True: "passes", False: "fails", None: ""}[score.passed]
    against = (
        f" {verdict} at {score.threshold:g}" if verdict and score.threshold is not None else ""
    )
    return f"{score.value:.2f}{against}. {score.reason or ''}".strip()
