"""The claims that their sources do not support."""

from dataclasses import replace
from typing import NamedTuple

from pentad.metrics.grounding.scores import claim_verdicts, is_supported
from pentad.model.run import Run, Verdict
from pentad.production.choice import Choice
from pentad.server.commands import offered
from pentad.store.engine.statements import chunks
from pentad.store.runs.facts import load_facts
from pentad.store.runs.records import load_runs
from pentad.text.wording import counted
from pentad.workspace import Workspace

_EXAMPLES = 10
_SHOWN = ("run_id", "batch_id", "task_id", "attempt", "input", "output", "success")


class Claims(NamedTuple):
    listed: list[tuple[Run, list[Verdict]]]
    summary: str


@offered("read")
def claims(workspace: Workspace, *, choice: Choice, every: bool) -> Claims:
    selection = choice.resolved(workspace).selection(workspace)
    listed = []
    with workspace.store.read() as tx:
        facts = load_facts(tx, selection)
        unchecked = facts.ids(~(facts["n_claims"] > 0))
        first = replace(selection, run_ids=unchecked[:_EXAMPLES])
        examples = load_runs(tx, first, with_spans=False)
        facts = facts.take(facts["n_claims"] > 0)
        wanted = facts["n_claims"] > (0 if every else facts["n_supported"])
        for run_ids in chunks(facts.ids(wanted), 100):
            for run in load_runs(tx, replace(selection, run_ids=run_ids)):
                shown = [claim for claim in claim_verdicts(run) if every or not is_supported(claim)]
                listed.append((Run(**{name: getattr(run, name) for name in _SHOWN}), shown))

    name = selection.description if selection.production else f"batch '{selection.description}'"
    checked, supported = int(facts["n_claims"].sum()), int(facts["n_supported"].sum())
    summary = f"{checked - supported:,} of {checked:,} claims in {name} are not supported."
    if not len(facts) and not len(unchecked):
        summary = f"There is no finished run in {name}. Widen the time or the conditions."
    elif not checked:
        remedy = "run `pentad eval` or `pentad rescore` with --verifier local"
        if selection.production:
            remedy = "run `pentad score traces` with a collection that has Claim Verified Rate"
        summary = f"No claim in {name} has been checked. Give its runs their sources, and {remedy}."
    elif len(unchecked):
        names = ", ".join(
            f"{run.task_id}/{run.attempt}" if run.batch_id else str(run.run_id) for run in examples
        )
        summary += (
            f" Nothing was checked in {counted(len(unchecked), 'run')} "
            f"({names}{', …' * (len(unchecked) > _EXAMPLES)}): a run has no sources, or states "
            "nothing, as a refusal does, or its check was sampled out or interrupted."
        )
    return Claims(listed, summary)
