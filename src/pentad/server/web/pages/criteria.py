"""Metrics > Your own metrics: G-Eval, from criteria in plain language."""

import re
from dataclasses import replace

from fastapi import Response

from pentad.metric_collections import custom_metrics
from pentad.metric_collections.stored import list_collections
from pentad.metrics.custom import metric_from
from pentad.metrics.shapes.fields import view_of
from pentad.model.custom_metric import CustomMetric, RubricBand
from pentad.model.errors import ConflictError, NotFoundError
from pentad.model.names import check_name
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import LONGEST_TEXT, Form, Posted, lines
from pentad.server.web.frame import deleted_meanwhile, page_router, redirect, render
from pentad.server.web.words import _
from pentad.workspace import Workspace

_BAND = re.compile(r"(\d{1,2})(?:\s*(?:-|–|~|to)\s*(\d{1,2}))?\s*:\s*(.+)")

router = page_router()


@router.get("/criteria")
def show_all(workspace: CallerWorkspace) -> Response:
    found, collections = custom_metrics.list_custom_metrics(workspace), list_collections(workspace)
    users = {each.name: [c for c in collections if c.setting_of(each.name)] for each in found}
    return render("collections/criteria.html", metrics=found, users=users)


@router.get("/criteria/new")
def new_form(turns: str = "") -> Response:
    shown = ("role", "content") if turns == "multi" else ("input", "actual_output")
    blank = CustomMetric(name="", multi_turn=turns == "multi", evaluation_params=shown)
    return _editing(blank, _form_of(blank))


@router.post("/criteria/new")
def create(workspace: CallerWorkspace, form: Posted) -> Response:
    blank = CustomMetric(name="", multi_turn=form["turns"] == "multi")
    return _submit(workspace, blank, form)


@router.get("/criteria/{reference}")
def edit_form(workspace: CallerWorkspace, reference: str) -> Response:
    stored = custom_metrics.get_custom_metric(workspace, reference)
    return _editing(stored, _form_of(stored))


@router.post("/criteria/{reference}")
def edit(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    try:
        stored = custom_metrics.get_custom_metric(workspace, reference)
    except NotFoundError:
        return deleted_meanwhile(form, lambda: create(workspace, form))
    form.check_version(metric_from(stored).version)
    return _submit(workspace, stored, form)


@router.post("/criteria/{reference}/delete")
def delete(workspace: CallerWorkspace, reference: str) -> Response:
    name = custom_metrics.get_custom_metric(workspace, reference).name
    if users := [each.name for each in list_collections(workspace) if each.setting_of(name)]:
        said = _("This metric is in use. First remove it from: {names}.", names=", ".join(users))
        raise ConflictError(said)
    custom_metrics.delete_custom_metric(workspace, reference)
    return redirect("/criteria", _("Deleted {name}.", name=name))


def _form_of(custom: CustomMetric) -> Form:
    rubric = [f"{band.low}-{band.high}: {band.expected_outcome}" for band in custom.rubric]
    return Form(
        {
            "name": custom.name,
            "criteria": custom.criteria,
            "shown": view_of(custom.evaluation_params, custom.multi_turn).names,
            "steps": "\n".join(custom.evaluation_steps),
            "rubric": "\n".join(band.replace("\n", " ") for band in rubric),
        }
    )


def _submit(workspace: Workspace, stored: CustomMetric, form: Form) -> Response:
    steps = lines(form.text("steps", longest=LONGEST_TEXT))
    typed = replace(
        stored,
        name=form.text("name", required=True),
        criteria=form.text("criteria", required=not steps, longest=LONGEST_TEXT) or None,
        evaluation_steps=tuple(steps),
        evaluation_params=tuple(form.all("shown")),
        rubric=_rubric_in(form),
    )
    with form.blaming("name"):
        check_name("A metric's", typed.name)
    if not (typed.evaluation_params or typed.multi_turn):
        form.refuse("shown", _("Tick at least one."))
    with form.blaming("rubric"):
        shown = ("context",)  # a field of both kinds of case
        metric_from(
            CustomMetric(name="G-Eval", criteria="-", evaluation_params=shown, rubric=typed.rubric)
        )
    if not form.errors:
        with form.blaming():
            try:
                custom_metrics.store_custom_metric(workspace, typed)
            except ConflictError as error:
                form.refuse("name", str(error))
    if form.errors:
        return _editing(stored, form)
    said = _("Saved {name}. Any collection can now use it.", name=typed.name)
    return redirect("/criteria", said)


def _rubric_in(form: Form) -> tuple[RubricBand, ...]:
    bands = [_BAND.fullmatch(line) for line in lines(form.text("rubric", longest=LONGEST_TEXT))]
    if None in bands:
        form.refuse("rubric", _("Write each line like “0-3: rude”."))
    return tuple(RubricBand(int(b[1]), int(b[2] or b[1]), b[3]) for b in bands if b)


def _editing(stored: CustomMetric, form: Form) -> Response:
    return render(
        "collections/criterion.html",
        stored=stored,
        form=form,
        version=metric_from(stored).version if stored.id else "",
    )
