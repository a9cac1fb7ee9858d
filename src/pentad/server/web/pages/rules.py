"""Metrics > Rules: which arriving traces, spans or threads a collection is applied to."""

from contextlib import suppress
from dataclasses import replace
from typing import cast, get_args

from fastapi import Response

from pentad.metric_collections.plan import plan
from pentad.metric_collections.stored import list_collections
from pentad.model.collection import Collection
from pentad.model.errors import ConflictError, InputError, NotFoundError
from pentad.model.names import LONGEST_NAME
from pentad.model.rule import LONGEST_DESCRIPTION, LONGEST_IDLE_SECONDS, NOUNS, Rule
from pentad.model.run import SpanType
from pentad.model.score import Target
from pentad.production import rules
from pentad.production.filters import parse_filter
from pentad.server.access import CallerWorkspace
from pentad.server.web.form import LONGEST_TEXT, Form, Posted, percent, twice
from pentad.server.web.frame import deleted_meanwhile, page_router, redirect, render
from pentad.server.web.templating import pretty
from pentad.server.web.views.collection_form import collection_choices
from pentad.server.web.words import _
from pentad.store.runs.categories import CATEGORIES
from pentad.workspace import Workspace

router = page_router()


@router.get("/rules")
def show_all(workspace: CallerWorkspace) -> Response:
    found, known = rules.list_rules(workspace), {c.id: c for c in list_collections(workspace)}
    used = {rule.collection_id for rule in found if rule.enabled}
    return render(
        "collections/rules.html",
        rules=found,
        collections=known,
        troubles={id_: _trouble(workspace, known[id_]) for id_ in used if id_ in known},
    )


def _trouble(workspace: Workspace, collection: Collection) -> str | None:
    """Why its metrics cannot run, such as for want of a judge."""
    try:
        plan(workspace, collection)
    except InputError as error:
        return str(error)
    return None


@router.get("/rules/new")
def new_form(workspace: CallerWorkspace, collection: str = "") -> Response:
    known = list_collections(workspace, builtin=True)
    threads = any(each.multi_turn for each in known if (each.id or each.name) == collection)
    blank = Rule(name="", collection_id=collection, target="thread" if threads else "run")
    return _editing(workspace, blank, _form_of(blank))


@router.post("/rules/new")
def create(workspace: CallerWorkspace, form: Posted) -> Response:
    return _submit(workspace, Rule(name="", collection_id=""), form)


@router.get("/rules/{reference}")
def edit_form(workspace: CallerWorkspace, reference: str) -> Response:
    stored = rules.get_rule(workspace, reference)
    return _editing(workspace, stored, _form_of(stored), _matches(workspace, stored))


@router.post("/rules/{reference}")
def edit(workspace: CallerWorkspace, reference: str, form: Posted) -> Response:
    try:
        stored = rules.get_rule(workspace, reference)
    except NotFoundError:
        return deleted_meanwhile(form, lambda: create(workspace, form))
    form.check_version(stored.updated_at)
    return _submit(workspace, stored, form)


@router.post("/rules/{reference}/delete")
def delete(workspace: CallerWorkspace, reference: str) -> Response:
    deleted = rules.delete_rule(workspace, reference)
    return redirect("/rules", _("Deleted {name}.", name=deleted.name))


def _form_of(rule: Rule) -> Form:
    plain = ("name", "target", "collection_id", "enabled", "span_type", "idle_seconds")
    values = {name: getattr(rule, name) for name in (*plain, "overwrite", "description")}
    return Form(values | {"sample_rate": percent(rule.sample_rate), "filters": _typed(rule)})


def _typed(rule: Rule) -> str:
    """Filters that lines cannot spell, such as groups joined by OR, are edited as JSON."""
    with suppress(InputError):
        if parse_filter(str(rule.filters or "").split("\n"), rule.target) == rule.filters:
            return str(rule.filters or "")
    return pretty(rule.filters)


def _matches(workspace: Workspace, rule: Rule) -> str:
    matched, recent = rules.recent_matches(workspace, rule)
    return _("Recent matches: {n} of {all}.", n=f"{matched:,}", all=f"{recent:,}")


def _submit(workspace: Workspace, stored: Rule, form: Form) -> Response:
    target: Target = next((each for each in NOUNS if each == form["target"]), "run")
    known = {each.id or each.name: each for each in list_collections(workspace, builtin=True)}
    if (collection := known.get(form["collection_id"])) is None:
        form.refuse("collection_id", _("Choose one from the list."))
    elif collection.multi_turn != (target == "thread"):
        message = _("Threads need a multi-turn collection, and the others a single-turn one.")
        form.refuse("collection_id", message)
    idle = form.number("idle_seconds", 1, LONGEST_IDLE_SECONDS) if target == "thread" else None
    typed = replace(
        stored,
        name=form.text("name", required="count" not in form, longest=LONGEST_NAME),
        description=form.text("description", longest=LONGEST_DESCRIPTION) or None,
        target=target,
        collection_id=form["collection_id"],
        enabled=form.checked("enabled"),
        overwrite=form.checked("overwrite"),
        sample_rate=form.rate("sample_rate"),
        span_type=cast(SpanType, form["span_type"]) or None if target == "span" else None,
        idle_seconds=round(idle) if idle else None,
    )
    with form.blaming("filters"):
        form.text("filters", longest=LONGEST_TEXT)
        typed = replace(
            typed, filters=parse_filter(form["filters"][:LONGEST_TEXT].split("\n"), target)
        )
    if "count" in form and "filters" not in form.errors:
        return _editing(workspace, stored, form, _matches(workspace, typed))
    if not form.errors:
        with form.blaming():
            try:
                rules.store_rule(workspace, typed)
            except ConflictError as error:
                form.refuse("collection_id" if "collection" in str(error) else "name", str(error))
    if form.errors:
        return _editing(workspace, stored, form)
    saved = _("Saved {name}.", name=typed.name)
    return redirect("/rules", f"{saved} {_matches(workspace, typed)}")


def _editing(workspace: Workspace, stored: Rule, form: Form, matches: str = "") -> Response:
    return render(
        "collections/rule.html",
        stored=stored,
        form=form,
        matches=matches,
        collections=collection_choices(workspace),
        span_types=twice(get_args(SpanType)),
        categories=CATEGORIES,
        usual_idle=workspace.settings.online.thread_idle_seconds,
    )
