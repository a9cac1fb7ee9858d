"""Use a collection: on one pasted case, or on a stored batch."""

import asyncio
import re
from typing import Any

from fastapi import Response

from pentad.formats.json_text import json_values
from pentad.formats.runs.run_file import run_from_mapping
from pentad.formats.runs.run_parts import is_unmarked_lines
from pentad.judge_calls.estimate import CostEstimate
from pentad.metric_collections.stored import get_collection, resolve_collection
from pentad.metrics.facts.completion import complete
from pentad.model.case import Case, case_from_run
from pentad.model.collection import Collection
from pentad.model.errors import InputError
from pentad.model.score import Score
from pentad.scoring.apply import estimate_stored, score_cases
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import Form, Posted, lines, twice
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.views.collection_form import Editor, collection_choices
from pentad.server.web.words import _
from pentad.store.runs.batches import find_batch
from pentad.store.runs.lookups import batch_names
from pentad.text.masking import digest
from pentad.workspace import Workspace

LONGEST_CASE = 1_000_000
FIELDS = (
    *("input", "output", "expected", "sources", "context", "tools_called", "expected_tools"),
    *("turns", "scenario", "expected_outcome", "chatbot_role"),
)
_SPEAKER = re.compile(
    r"^[ \t]*(user|human|사용자|assistant|ai|agent|어시스턴트)[ \t]*:", re.I | re.M
)
_KOREAN_ROLES = {"사용자": "user", "어시스턴트": "assistant"}

router = page_router()


@router.get("/collections/{reference}/try")
def trial_form(workspace: CallerWorkspace, reference: str) -> Response:
    return _trial(workspace, get_collection(workspace, reference), Form(), [])


@router.post("/collections/{reference}/try")
async def try_case(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    collection, scores = await asyncio.to_thread(get_collection, workspace, reference), []
    case = await asyncio.to_thread(_case_in, form, workspace)
    if case is not None:
        with form.blaming():
            scores = await score_cases(workspace, [case], collection)
    return await asyncio.to_thread(_trial, workspace, collection, form, scores)


def _trial(
    workspace: Workspace, collection: Collection, form: Form, scores: list[Score]
) -> Response:
    rows = Editor(workspace, collection).rows([setting.metric for setting in collection.active])
    read = {name for row in rows for name in (*row.metric.needs, *row.metric.uses)}
    if "retrieval_context" in read or any(row.metric.verified for row in rows):
        read.add("sources")
    return render(
        "collections/try.html",
        collection=collection,
        form=form,
        scores=scores,
        read=read | {"input", "output", "turns"},
    )


def _case_in(form: Form, workspace: Workspace) -> Case | None:
    row: Any = {name: text for name in FIELDS if (text := form.text(name, longest=LONGEST_CASE))}
    whole = form.text("json", longest=LONGEST_CASE)
    if form.errors:
        return None
    if is_unmarked_lines(row.get("sources")):
        row["sources"] = lines(row["sources"])
    if "turns" in row:
        row["turns"] = _turns_in(form)
    if whole:
        with form.blaming("json"):
            found = list(json_values(whole, "JSON", workspace.settings.limits))
            if len(found) != 1 or not isinstance(found[0], dict):
                raise InputError(_("Paste one JSON object."))
            row = found[0] | row
    else:
        form.text("turns" if "turns" in form else "output", required=True)
        for name, text in row.items():  # each alone, to tell which is at fault
            with form.blaming(name):
                run_from_mapping({name: text}, _("The case"), trusted=False, task=True)
    if not form.errors:
        with form.blaming("json" if whole else ""):
            run = run_from_mapping(row, _("The case"), trusted=False)
            complete(run, workspace.settings)
            return case_from_run(run)
    return None


def _turns_in(form: Form) -> list[dict[str, str]]:
    before, *parts = _SPEAKER.split(form["turns"])
    if before.strip():
        form.refuse("turns", _("Start each turn with “user:” or “assistant:”."))
    return [
        {"role": _KOREAN_ROLES.get(role, role), "content": content.strip()}
        for role, content in zip(parts[::2], parts[1::2], strict=True)
    ]


@router.get("/collections/apply")
def apply_form(workspace: CallerWorkspace, collection: str = "", batch: str = "") -> Response:
    return _applying(workspace, Form({"collection": collection, "batch": batch}))


@router.post("/collections/apply")
def apply(workspace: CallerWorkspace, form: Posted) -> Response:
    from pentad.evaluation.upload import request_scoring

    with form.blaming("collection"):
        collection = resolve_collection(workspace, form["collection"], trusted=False)
        if not collection.active:
            raise InputError(_("This collection has no active metric."))
    with form.blaming("batch"), workspace.store.read() as tx:
        batch = find_batch(tx, workspace.project_id, form["batch"]).name
    if form.errors:
        return _applying(workspace, form)
    if "estimate" in form or form["estimated"]:
        estimate = estimate_stored(workspace, workspace.batch(batch), collection)
        if "estimate" in form or form["estimated"] != digest(estimate):
            return _applying(workspace, form, estimate)
    request_scoring(workspace, batch, collection)
    return redirect(url("/jobs/batch", name=batch))


def _applying(workspace: Workspace, form: Form, estimate: CostEstimate | None = None) -> Response:
    with workspace.store.read() as tx:
        batches = batch_names(tx, workspace.project_id)
    return render(
        "collections/apply.html",
        form=form,
        batches=twice(dict.fromkeys(filter(None, [*batches, form["batch"]]))),
        collections=collection_choices(workspace),
        estimate=estimate,
        estimated=estimate and digest(estimate),
    )
