"""Review: label a random sample blind, see what that says of the judge, and set failure causes."""

from collections.abc import Sequence
from typing import Annotated

from fastapi import Query, Request, Response

from pentad.server.access import CallerWorkspace, caller_of
from pentad.server.permissions import LABEL
from pentad.server.web.choice import PAGE_SIZE, Choice, Chosen, Number, on_page
from pentad.server.web.form import LONGEST_TEXT, WHOLE_FORM, Form, Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.words import _
from pentad.store.accounts.people import author_names
from pentad.store.runs.listing import previews
from pentad.store.runs.lookups import batch_names
from pentad.store.runs.records import find_run, load_runs
from pentad.workspace import Workspace

MOST_SKIPPED = 200
ITEM_FIELDS = ("run_id", "span_id", "thread_id", "claim_id")
_VERDICTS = {"pass": True, "fail": False, "undo": None}

router = page_router()


@router.get("/review")
def overview(request: Request, workspace: CallerWorkspace, chosen: Chosen) -> Response:
    from pentad.review.causes import unexplained_runs
    from pentad.review.evidence import Evidence

    with workspace.store.read() as tx:
        batches, names = batch_names(tx, workspace.project_id), author_names(tx)
    asked = "batch" in request.query_params or chosen.selection.production
    chosen.narrow(chosen.selection.batch if asked else next(iter(batches), None))
    selection = chosen.selection
    evidence = Evidence(workspace, selection)
    subjects = evidence.subjects()
    return render(
        "review/overview.html",
        query=chosen.query,
        form=Form({"batch": selection.batch or ""}),
        batches=list(dict.fromkeys(filter(None, [*batches, selection.batch]))),
        subjects=subjects,
        questions=_questions(workspace, *(s.agreement.disputed for s in subjects if s.agreement)),
        calibrations={each.subject: each for each in evidence.calibrations()},
        names=names,
        n_unexplained=len(unexplained_runs(workspace, selection)),
    )


Seed = Annotated[int, Query(ge=0, le=2**32)]
Skipped = Annotated[int, Query(ge=0, le=MOST_SKIPPED)]


@router.get("/review/label")
def next_to_label(
    request: Request,
    workspace: CallerWorkspace,
    chosen: Chosen,
    subject: str = "",
    seed: Seed = 0,
    skip: Skipped = 0,
) -> Response:
    """The address also names the item that was labelled last, so that it can be taken back."""
    from pentad.review.evidence import Evidence

    evidence = Evidence(workspace, chosen.selection, subject)
    if caller_of(request).refusal(LABEL):  # one who only looks keeps nothing from the others
        items = evidence.next_items(subject, count=skip + 1, seed=seed)
        item = items[skip] if skip < len(items) else None
    else:
        item = evidence.deal(subject, skip=skip, seed=seed)
    calibration = evidence.calibration(subject)
    return render(
        "review/label.html",
        query=chosen.query,
        subject=calibration.subject,
        here=url("/review/label", **chosen.query, subject=subject, seed=seed or None),
        item=item,
        skip=skip,
        can_skip=skip < MOST_SKIPPED,
        last={name: request.query_params.get(name, "") for name in ITEM_FIELDS},
        calibration=calibration,
        questions=_questions(workspace, calibration.disagreements),
        form=Form(),
    )


@router.post("/review/label")
def label(
    workspace: CallerWorkspace,
    chosen: Chosen,
    form: Posted,
    subject: str = "",
    seed: Seed = 0,
    skip: Skipped = 0,
) -> Response:
    from pentad.review.labels import last_label, save_label

    passed, item = (
        _VERDICTS[form.one_of("verdict", _VERDICTS)],
        {name: form[name] or None for name in ITEM_FIELDS},
    )
    save_label(workspace, subject, passed, note=form.text("note") or None, sampled=True, **item)
    place = chosen.query | {"subject": subject, "seed": seed or None, "skip": skip or None}
    if passed is None:  # so that the one before it can be taken back next
        before = last_label(workspace, chosen.selection, subject)
        item = {name: getattr(before, name, None) for name in ITEM_FIELDS}
    return redirect(url("/review/label", **place, **item))


@router.post("/review/correct")
def correct(workspace: CallerWorkspace, form: Posted) -> Response:
    from pentad.review.labels import correct_label

    correct_label(
        workspace,
        form["run"],
        form["label"],
        _VERDICTS[form.one_of("verdict", _VERDICTS)],
        form.text("note"),
    )
    return redirect(url("/runs", form["run"]) + "#labels", _("Saved."))


def _questions(workspace: Workspace, *lists: Sequence[str]) -> dict[str | None, str | None]:
    """For the runs that begin these lists, so that a page need not show bare ids."""
    with workspace.store.read() as tx:
        runs = previews(tx, workspace.runs([id_ for some in lists for id_ in some[:PAGE_SIZE]]))
    return {run.run_id: run.input or run.output for run in runs}


@router.get("/review/causes")
def unexplained(workspace: CallerWorkspace, chosen: Chosen, page: Number = 1) -> Response:
    return _unexplained(workspace, chosen, page, Form())


def _unexplained(workspace: Workspace, chosen: Choice, page: int, form: Form) -> Response:
    from pentad.review.causes import causes_of, unexplained_runs

    run_ids, end = unexplained_runs(workspace, chosen.selection), page * PAGE_SIZE
    shown = workspace.runs(on_page(run_ids, page))
    with workspace.store.read() as tx:
        runs = load_runs(tx, shown, with_spans=False)
    return render(
        "review/causes.html",
        query=chosen.query,
        found=runs,
        causes=causes_of(workspace),
        form=form,
        page=page,
        more=len(run_ids) > end,
    )


@router.post("/review/causes")
def blame_many(workspace: CallerWorkspace, chosen: Chosen, form: Posted) -> Response:
    """Every row in which a cause is chosen, and a new cause if one is typed."""
    from pentad.review.causes import add_cause, set_causes

    picked = {run: form[f"cause-{run}"] for run in form.all("run") if form[f"cause-{run}"]}
    set_causes(workspace, picked)
    said = _("Causes saved: {n}.", n=len(picked))
    if form["name"].strip() or form["meaning"].strip():
        with form.blaming("name"):
            add_cause(workspace, form["name"], form["meaning"])
            said = _("{name} is now among the causes.", name=form["name"]) + f" {said}" * bool(
                picked
            )
    if form.errors:
        form.refuse(WHOLE_FORM, said)
        return _unexplained(workspace, chosen, 1, form)
    return redirect(url("/review/causes", **chosen.query), said)


@router.post("/review/cause")
def blame(workspace: CallerWorkspace, form: Posted) -> Response:
    from pentad.review.causes import causes_of, set_cause

    with workspace.store.read() as tx:
        run = find_run(tx, workspace.project_id, form["run"])
    note = form.text("note", longest=LONGEST_TEXT)
    if not form["cause"] and (form["stage"] or note) and run.cause_source != "person":
        form.refuse("cause", _("Choose one from the list."))
    if not form.errors:
        with form.blaming("cause"):
            stage = form["cause"] and form["stage"]
            set_cause(workspace, str(run.run_id), form["cause"], stage, note)
            return redirect(form["next"] or url("/runs", run.run_id), _("Saved."))
    return render(
        "review/refused.html",
        status=422,
        run=run,
        form=form,
        which="cause",
        causes=causes_of(workspace),
    )
