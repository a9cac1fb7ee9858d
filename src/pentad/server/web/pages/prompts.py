"""Prompts: two versions' words beside their figures, their labels, and the next version."""

from dataclasses import replace
from typing import Any

from fastapi import Response

from pentad.prompts import editing, finding, wording
from pentad.prompts.use import using
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.words import _
from pentad.store.accounts.people import author_names
from pentad.store.projects import prompts
from pentad.store.projects.prompts import Prompt, Version
from pentad.text.prompt_versions import version_name
from pentad.workspace import Workspace

router = page_router()

VERSIONS_SHOWN = 100
TEST_RUNS_SHOWN = 5


@router.get("/prompts")
def index(workspace: CallerWorkspace) -> Response:
    return _index(workspace, Form())


def _index(workspace: Workspace, form: Form) -> Response:
    with workspace.store.read() as tx:
        listed = prompts.list_prompts(tx, workspace.project_id)
    return render("prompts/index.html", listed=listed, form=form)


@router.post("/prompts")
def create(workspace: CallerWorkspace, form: Posted) -> Response:
    alias, text = form.text("alias", required=True), form.text("text", required=True)
    with workspace.store.read() as tx:
        if prompts.load_prompt(tx, workspace.project_id, alias):
            form.refuse("alias", _("A prompt has this name already."))
    if not form.errors:
        with form.blaming():
            made = editing.push(workspace, alias, {"text": text, "interpolationType": "FSTRING"})
            return redirect(url("/prompts", made.prompt_id))
    return _index(workspace, form)


@router.post("/prompts/{reference}/label")
def move_label(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    label = form.text("label", required=True)
    if not form.errors:
        with form.blaming("label"):
            to = editing.move_label(workspace, reference, label, form["to"])
            said = _("{label} is now at {version}.", label=label, version=to.name)
            return redirect(url("/prompts", to.prompt_id), said)
    return _page(workspace, reference, label_form=form)


@router.post("/prompts/{reference}")
def edit(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    """An edit never replaces another's: each is a version."""
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, reference)
        content = prompts.load_content(tx, finding.by_name(tx, prompt, form["base"]))
    if "text" in content:
        content["text"] = form["part0"]
    for place, message in enumerate(content.get("messages", ())):
        message["content"] = form[f"part{place}"]
    with form.blaming():
        made = editing.push(workspace, prompt.alias, content)
        said = _("Saved as {version}. No label has moved.", version=made.name)
        return redirect(url("/prompts", prompt.id, b=made.name), said)
    return _page(workspace, reference, b=form["base"], edit_form=form)


@router.get("/prompts/{reference:path}")
def show(
    workspace: CallerWorkspace, reference: str, a: str = "", b: str = "", since: str = "30d"
) -> Response:
    return _page(workspace, reference, a, b, since)


def _page(
    workspace: Workspace,
    reference: str,
    a: str = "",
    b: str = "",
    since: str = "30d",
    *,
    label_form: Form | None = None,
    edit_form: Form | None = None,
) -> Response:
    with workspace.store.read() as tx:
        prompt = finding.find_prompt(tx, workspace.project_id, reference)
        new = finding.by_name(tx, prompt, b or finding.LATEST)
        old = finding.by_name(tx, prompt, a or str(new.parent or new.number))
        before, after = (prompts.load_content(tx, each) for each in (old, new))
        newest = list(prompts.load_versions(tx, prompt).values())[:VERSIONS_SHOWN]
        test_runs = [
            prompts.batches_naming(tx, workspace.project_id, each, TEST_RUNS_SHOWN)
            for each in (old, new)
        ]
        names = author_names(tx)
    parts = [(m["role"], m["content"]) for m in after.get("messages", ())] or [("", after["text"])]
    form = Form({"a": old.name, "b": new.name, "since": since})
    figures: dict[str, Any] = {}
    with form.blaming("since"):
        figures = _figures(workspace, prompt, old, new, since, test_runs)
    return render(
        "prompts/prompt.html",
        status=422 if any(each and each.errors for each in (form, label_form, edit_form)) else 200,
        prompt=prompt,
        old=old,
        new=new,
        versions=list(dict.fromkeys([*newest, old, new])),
        names=names,
        stretches=wording.difference(wording.as_text(before), wording.as_text(after)),
        variables=wording.variables_of(after),
        test_runs=test_runs,
        traces_of=lambda version: url(
            "/production", since=since, where=str(using(prompt.alias, version))
        ),
        roles=[role for role, _text in parts],
        form=form,
        label_form=label_form or Form({"label": "production", "to": new.name}),
        edit_form=edit_form or Form({f"part{n}": text for n, (_role, text) in enumerate(parts)}),
        figures=figures,
        version_name=version_name,
    )


def _figures(
    workspace: Workspace,
    prompt: Prompt,
    old: Version,
    new: Version,
    since: str,
    test_runs: list[list[str]],
) -> dict[str, Any]:
    """The versions compared on their traces, and on the newest test run of each."""
    from pentad.board.compare import compare
    from pentad.board.unpaired import compare_selections
    from pentad.production.window import parse_window
    from pentad.server.web.views.compare_view import comparison_values

    start, _end = parse_window(since or None, None)
    if old == new:
        return {}
    traces = replace(workspace.traces, since=start)
    sides = (traces.where(using(prompt.alias, each)) for each in (old, new))
    live = replace(compare_selections(workspace.store, *sides), a=old.name, b=new.name)
    found = (
        {"traces": comparison_values(live, workspace, linked=False)}
        if any(live.n_runs.values())
        else {}
    )
    if all(test_runs):
        tested = compare(workspace.store, *(workspace.batch(names[0]) for names in test_runs))
        found["tests"] = comparison_values(tested, workspace, linked=True)
    return found
