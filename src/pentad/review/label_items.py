"""What a person is shown in order to label an item: the material, and never the verdict."""

from dataclasses import dataclass
from typing import Any

from pentad.board.labelled import GRADER, VERIFIER
from pentad.metrics.custom import metric_from
from pentad.metrics.grounding.scores import claim_verdicts
from pentad.metrics.grounding.sources import citable_sources, given_sources
from pentad.metrics.registry import find_metric
from pentad.metrics.shapes.shown import show_call
from pentad.model.case import Case, as_text, case_from_run, case_from_span
from pentad.model.errors import NotFoundError
from pentad.model.run import Run
from pentad.model.selection import Selection
from pentad.scoring.thread_case import case_from_thread
from pentad.store.engine.database import Tx
from pentad.store.review.labels import Judged
from pentad.store.runs.records import load_runs
from pentad.store.scoring.collections import CUSTOM_METRICS
from pentad.workspace import Workspace


@dataclass(frozen=True, slots=True, kw_only=True)
class LabelItem:
    subject: str
    run_id: str | None
    span_id: str | None
    thread_id: str | None
    claim_id: str | None
    question: str
    texts: dict[str, str]  # by title


def item_to_label(tx: Tx, workspace: Workspace, subject: str, judged: Judged) -> LabelItem:
    run_id, span_id, thread_id = judged.run_id, judged.span_id, judged.thread_id
    chosen = Selection(
        project_id=workspace.project_id, run_ids=[run_id] if run_id else None, thread_id=thread_id
    )
    runs = load_runs(tx, chosen)
    if not runs:
        raise NotFoundError(f"'{run_id or thread_id}' has just been deleted. Try again.")
    if subject == VERIFIER:
        question, texts = "Do these sources support the claim?", _claim(workspace, runs[0], judged)
    else:
        question = (
            "Is the answer right?" if subject == GRADER else _question(tx, workspace, subject)
        )
        texts = _material(_case(runs, span_id, thread_id))
    return LabelItem(
        subject=subject,
        run_id=run_id,
        span_id=span_id,
        thread_id=thread_id,
        claim_id=judged.claim_id,
        question=question,
        texts={title: as_text(text) for title, text in texts.items() if text not in (None, "")},
    )


def _question(tx: Tx, workspace: Workspace, metric: str) -> str:
    if custom := CUSTOM_METRICS.find(tx, workspace.project_id, metric):
        return f"Should this pass {metric}? {metric_from(custom).description}"
    try:
        return f"Should this pass {metric}? {find_metric(metric).description}".strip()
    except NotFoundError:  # a metric of another process
        return f"Should this pass {metric}?"


def _case(runs: list[Run], span_id: str | None, thread_id: str | None) -> Case:
    if thread_id:
        return case_from_thread(thread_id, runs)
    for span in runs[0].spans if span_id else ():
        if (span.span_id or str(span.seq)) == span_id:
            return case_from_span(runs[0], span)
    return case_from_run(runs[0])


def _material(case: Case) -> dict[str, Any]:
    turns = [f"{turn.role}: {turn.content}" for turn in case.turns or () if turn.content]
    return {
        "Input": case.input,
        "Conversation": "\n\n".join(turns) if len(turns) > 2 or not case.output else None,
        "Output": case.output,
        "Expected": case.expected_outcome if case.expected is None else case.expected,
        "Sources": "\n\n".join(case.retrieval_context or ()),
        "Context": "\n\n".join(case.context or ()),
        "Tools called": "\n".join(as_text(show_call(call)) for call in case.tools_called or ()),
    }


def _claim(workspace: Workspace, run: Run, judged: Judged) -> dict[str, Any]:
    same = [v for v in claim_verdicts(run) if (v.claim_text or v.claim_id) == judged.claim_text]
    cited = same[0].cited_ids if same else []
    sources = citable_sources(run, workspace.settings) if cited else given_sources(run)
    passages = [f"[{each.id}] {each.passage}" for each in sources if not cited or each.id in cited]
    return {"Input": run.input, "Claim": judged.claim_text, "Sources": "\n\n".join(passages)}
