"""The traces and test runs that used a version."""

from typing import Any

from pentad.model.filter import Condition, Filter, Group
from pentad.store.engine.database import Tx
from pentad.store.projects.prompts import Version, versions_by_hash

MOST_IN_A_TEST_RUN = 50


def using(alias: str, version: Version) -> Filter:
    """The traces with a span that names both. Other tracers write a version as 3 or v3."""
    names = (version.name, version.number, f"v{version.number}")
    ways = [Condition(category="Prompt", condition="Is", value=f"{alias}@{name}") for name in names]
    return Filter(groups=[Group(operator="OR", filters=ways)])


def versions_named(tx: Tx, project_id: int, hyperparameters: Any) -> list[tuple[str, Version]]:
    """A test run gives a prompt as `{"id": HASH, "type": …}`."""
    values = hyperparameters.values() if isinstance(hyperparameters, dict) else ()
    hashes = [str(each["id"]) for each in values if isinstance(each, dict) and "id" in each]
    return versions_by_hash(tx, project_id, hashes[:MOST_IN_A_TEST_RUN]) if hashes else []
