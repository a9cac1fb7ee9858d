"""Metrics > Collections: the list, and the editor."""

from dataclasses import replace
from typing import Any

from fastapi import Response

from pentad.metric_collections import stored as collections
from pentad.metric_collections.check import warnings_about
from pentad.model.collection import Collection
from pentad.model.errors import ConflictError, NotFoundError
from pentad.model.names import name_key
from pentad.model.rule import Rule
from pentad.production.rules import list_rules
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import WHOLE_FORM, Form, Posted, percent
from pentad.server.web.frame import deleted_meanwhile, page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.views.collection_form import Editor
from pentad.server.web.words import _
from pentad.text.masking import digest
from pentad.workspace import Workspace

router = page_router()


@router.get("/collections")
def show_all(workspace: CallerWorkspace) -> Response:
    return _listing(workspace)


def _listing(workspace: Workspace, refused: dict[str, Form] | None = None) -> Response:
    found = collections.list_collections(workspace, builtin=True)
    rates = {
        str(each.id): Form({"sample_rate": percent(each.sample_rate), "revision": each.revision})
        for each in found
    }
    return render(
        "collections/list.html",
        status=422 if refused else 200,
        collections=found,
        rates=rates | (refused or {}),
        rules=list_rules(workspace),
    )


@router.post("/collections/{reference}/rate")
def set_rate(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    stored = collections.get_collection(workspace, reference)
    changed = replace(stored, sample_rate=form.rate("sample_rate"), revision=_revision(form))
    if not form.errors:
        with form.blaming("sample_rate"):
            try:
                collections.update_collection(workspace, changed, trusted=False)
            except ConflictError:
                form = Form({"sample_rate": form["sample_rate"], "revision": stored.revision})
                theirs = percent(stored.sample_rate)
                said = _("Someone else saved it at {rate}%. Save again to set yours.", rate=theirs)
                form.refuse("sample_rate", said)
    if form.errors:
        return _listing(workspace, {str(stored.id): form})
    return redirect("/collections", _("Saved {name}.", name=stored.name))


@router.get("/collections/new")
def new_form(workspace: CallerWorkspace, turns: str = "", copy: str = "") -> Response:
    start = Collection(name="", multi_turn=turns == "multi")
    if copy:
        original = collections.get_collection(workspace, copy)
        name = _("{name} (copy)", name=original.name)
        start = replace(original, name=name, id=None, revision=None)
    editor = Editor(workspace, start)
    return _editing(editor, Form(editor.fields()), None)


@router.post("/collections/new")
def create(workspace: CallerWorkspace, posted: Posted) -> Response:
    return _submit(workspace, _blank(posted), posted, None)


@router.get("/collections/{reference}")
def edit_form(workspace: CallerWorkspace, reference: str) -> Response:
    editor = Editor(workspace, stored := collections.get_collection(workspace, reference))
    form = Form(editor.fields() | {"revision": stored.revision})
    return _editing(editor, form, reference)


@router.post("/collections/{reference}")
def edit(workspace: CallerWorkspace, reference: str, posted: Posted) -> Response:
    try:
        stored = collections.get_collection(workspace, reference)
    except NotFoundError:
        editor = Editor(workspace, _blank(posted))
        form = editor.refilled(posted)
        return deleted_meanwhile(form, lambda: _editing(editor, form, None, unsaved=True))
    return _submit(workspace, stored, posted, reference)


@router.post("/collections/{reference}/delete")
def delete(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    """Whatever would stop with it is shown first, as it is now and not as it was on opening."""
    stored = collections.get_collection(workspace, reference)
    rules = _rules_using(workspace, stored)
    n_traces = collections.traces_naming(workspace, stored)
    seen = digest([[rule.id for rule in rules], n_traces > 0])
    if (rules or n_traces) and form["seen"] != seen:
        shown = {"collection": stored, "rules": rules, "n_traces": n_traces, "seen": seen}
        return render("collections/delete.html", status=200, **shown)
    deleted = collections.delete_collection(workspace, reference)
    return redirect("/collections", _("Deleted {name}.", name=deleted.name))


def _rules_using(workspace: Workspace, collection: Collection) -> list[Rule]:
    return [rule for rule in list_rules(workspace) if rule.collection_id == collection.id]


def _blank(posted: Form) -> Collection:
    return Collection(name="", multi_turn=posted["turns"] == "multi")


def _revision(form: Form) -> int:
    """0, which none has, for a form that was filled in from a built-in collection."""
    return int(form["revision"][:9]) if form["revision"].isdecimal() else 0


def _submit(
    workspace: Workspace, stored: Collection, posted: Form, reference: str | None
) -> Response:
    editor = Editor(workspace, stored)
    form = editor.refilled(posted)
    if "remove" in posted or "more" in posted:
        return _editing(editor, form, reference, unsaved=True, **_merging(editor, posted))
    typed = replace(editor.read(form), revision=_revision(form))
    renames = stored.id and name_key(typed.name) != name_key(stored.name)
    unwarned = renames and not form.errors and posted["renamed"] != name_key(typed.name)
    if unwarned and (n_traces := collections.traces_naming(workspace, stored, by_id=False)):
        message = _(
            "Recent traces that ask for this collection by the name “{name}”: {n}. Once it is "
            "renamed, it scores no more of them. Save again to rename it all the same.",
            name=stored.name,
            n=f"{n_traces:,}",
        )
        form.refuse(WHOLE_FORM, message)
        renamed = name_key(typed.name)
        return _editing(editor, form, reference, status=409, renamed=renamed)
    if not form.errors:
        save = collections.update_collection if stored.id else collections.create_collection
        with form.blaming():
            try:
                saved = save(workspace, typed, trusted=False)
            except ConflictError as error:
                now = collections.get_collection(workspace, reference) if reference else stored
                if now.revision not in (None, typed.revision):
                    return _conflict(Editor(workspace, now), typed, form)
                form.refuse("name", str(error))
            else:
                address = url("/collections", saved.id)
                return redirect(address, _("Saved {name}.", name=saved.name))
    return _editing(editor, form, reference, status=422, **_merging(editor, posted))


def _merging(editor: Editor, posted: Form) -> dict[str, Any]:
    """After a conflict, what still differs from the other's version stays in sight."""
    if "merging" not in posted:
        return {}
    return {"differences": editor.differences(editor.read(editor.refilled(posted)))}


def _conflict(editor: Editor, typed: Collection, form: Form) -> Response:
    """The form comes back at the newer revision, so saving it again is an informed choice."""
    message = _(
        "Someone else saved this while you were editing. Nothing of yours is saved yet, "
        "and all of it is still here. Save again to replace their version."
    )
    form.refuse(WHOLE_FORM, message)
    shown = {"differences": editor.differences(typed), "revision": editor.stored.revision}
    return _editing(editor, form, editor.stored.id, status=409, **shown)


def _editing(
    editor: Editor, form: Form, reference: str | None, *, status: int = 200, **more: object
) -> Response:
    stored, rows = editor.stored, editor.rows(form.all("metric"))
    values = {
        "form": form,
        "stored": stored,
        "reference": reference,
        "rows": rows,
        "offered": editor.on_offer(rows),
        "rules": _rules_using(editor.workspace, stored),
        "warnings": warnings_about(stored),
        "revision": form["revision"],
        "unsaved": status != 200,
        "differences": [],
        "renamed": "",
    }
    return render("collections/edit.html", status=status, **values | more)
