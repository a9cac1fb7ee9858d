"""The traces and test runs that used a version."""

from pentad.model.filter import Condition, Filter, Group
from pentad.model.run import Run
from pentad.store.engine.database import Tx
from pentad.store.projects import prompts
from pentad.store.projects.prompts import Version
from pentad.store.runs.batches import noted
from pentad.text.prompt_versions import version_number

MOST_SHOWN = 20


def using(alias: str, version: Version) -> Filter:
    """The traces with a span that names both. Other tracers write a version as 3 or v3."""
    names = (version.name, version.number, f"v{version.number}")
    ways = [Condition(category="Prompt", condition="Is", value=f"{alias}@{name}") for name in names]
    return Filter(groups=[Group(operator="OR", filters=ways)])


def used_by_batch(tx: Tx, project_id: int, batch: str) -> list[tuple[str, Version]]:
    """Each with its alias. A test run gives a prompt as `{"id": HASH, "type": …}`."""
    given = noted(tx, project_id, batch, "hyperparameters") or {}
    hashes = [str(each["id"]) for each in given.values() if isinstance(each, dict) and "id" in each]
    return prompts.versions_by_hash(tx, project_id, hashes[:MOST_SHOWN]) if hashes else []


def used_by_run(tx: Tx, project_id: int, run: Run) -> list[tuple[str, Version]]:
    """Those that its spans name and that are kept here, or else those of its test run."""
    named = dict.fromkeys(
        (str(span.attributes["prompt_alias"]), str(span.attributes.get("prompt_version")))
        for span in run.spans
        if span.attributes and "prompt_alias" in span.attributes
    )
    found = []
    for alias, name in list(named)[:MOST_SHOWN]:
        prompt = prompts.load_prompt(tx, project_id, alias)
        if prompt and (
            version := prompts.load_version(tx, prompt, number=version_number(name) or 0)
        ):
            found.append((alias, version))
    return found or (used_by_batch(tx, project_id, run.batch_id) if run.batch_id else [])
