"""What failed: in groups and claim by claim, and keeping it as a dataset."""

from typing import Annotated

from fastapi import Depends, Response

from pentad.metrics.grounding.scores import is_supported
from pentad.model.names import LONGEST_NAME
from pentad.server.access import CallerWorkspace
from pentad.server.web.choice import PAGE_SIZE, Chosen, Number, on_page
from pentad.server.web.form import Posted
from pentad.server.web.frame import page_router, redirect, render
from pentad.server.web.links import url
from pentad.server.web.pages.runs import Listed
from pentad.server.web.words import _
from pentad.store.projects.datasets import find_dataset
from pentad.store.review.causes import known_causes
from pentad.store.runs.failures import newest_ids
from pentad.store.runs.lookups import claim_counts
from pentad.store.runs.records import load_runs

router = page_router()


@router.get("/failures")
def groups(workspace: CallerWorkspace, chosen: Chosen, page: Number = 1) -> Response:
    from pentad.review.failures import SHARED, group_failures

    with workspace.store.read() as tx:
        found = group_failures(tx, chosen.selection)
        causes = known_causes(tx, workspace.project_id)
    return render(
        "failures/groups.html",
        chosen=chosen,
        found=found,
        groups=on_page(found.groups, page),
        causes=causes,
        SHARED=SHARED,
        page=page,
        more=len(found.groups) > page * PAGE_SIZE,
    )


@router.post("/failures/cause")
def blame_group(workspace: CallerWorkspace, chosen: Chosen, form: Posted) -> Response:
    from pentad.review.causes import set_causes
    from pentad.review.failures import group_failures

    with workspace.store.read() as tx:
        group = group_failures(tx, chosen.selection).group(form["group"])
    if form["cause"]:
        set_causes(workspace, dict.fromkeys(group.run_ids, form["cause"]))
    said = _("Causes saved: {n}.", n=group.n if form["cause"] else 0)
    return redirect(url("/failures", **chosen.query), said)


@router.get("/claims")
def claims(workspace: CallerWorkspace, chosen: Chosen, page: Number = 1) -> Response:
    from pentad.server.web.views.claims import claims_of

    with workspace.store.read() as tx:
        counts = claim_counts(tx, chosen.selection)
        run_ids = [run_id for run_id, (supported, n) in counts.items() if supported < n]
        runs = load_runs(tx, workspace.runs(on_page(run_ids, page)))
    answers = [(run, claims_of(run, workspace.settings)) for run in reversed(runs)]
    return render(
        "failures/claims.html",
        chosen=chosen,
        listed=[
            (run, [c for c in it.claims if not is_supported(c.verdict)]) for run, it in answers
        ],
        verifiers=list(dict(each for _run, it in answers for each in it.verifiers).items()),
        n_claims=sum(n for _supported, n in counts.values()),
        n_failing=sum(n - supported for supported, n in counts.values()),
        page=page,
        more=len(run_ids) > page * PAGE_SIZE,
    )


@router.post("/failures/dataset")
def collect(
    workspace: CallerWorkspace, wanted: Annotated[Listed, Depends()], form: Posted
) -> Response:
    """All the runs that /runs lists for the same query."""
    from pentad.tasks.from_runs import collect_runs

    alias = form.text("dataset", required=True, longest=LONGEST_NAME)
    if not form.errors:
        with workspace.store.read() as tx:
            behind = wanted.behind(tx, workspace)
            run_ids = behind.run_ids if behind else newest_ids(tx, wanted.selection)
        with form.blaming("dataset"):
            done = collect_runs(workspace, alias, run_ids)
            said = _(
                "Runs: {runs}. New tasks: {added}. There already: {known}. Runs with the same "
                "question and sources make one task.",
                **done._asdict(),
            )
            if done.without_input:
                said += " " + _("Left out, with no input: {n}.", n=done.without_input)
            with workspace.store.read() as tx:
                dataset = find_dataset(tx, workspace.project_id, alias)
            return redirect(url("/datasets", dataset.id), said)
    return render("failures/refused.html", form=form)
