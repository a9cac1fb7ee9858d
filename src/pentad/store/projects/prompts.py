"""Write and load prompts. They are stored as they were written: see `prompts/editing.py`."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from typing import Any, Literal, TypedDict

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.engine.statements import upsert
from pentad.store.schema.prompts import prompt_versions, prompts
from pentad.store.schema.runs import batches
from pentad.text.masking import masking_by
from pentad.text.masking.masker import Verbatim
from pentad.text.prompt_versions import version_name

PromptType = Literal["TEXT", "LIST"]


class Branch(TypedDict):
    id: str
    head: int


@dataclass(frozen=True, slots=True)
class Prompt:
    id: str
    alias: str
    branches: dict[str, Branch]
    labels: dict[str, list[int]]


@dataclass(frozen=True, slots=True)
class Version:
    prompt_id: str
    number: int
    hash: str
    parent: int | None
    type: PromptType
    author: str | None
    created_at: datetime

    @property
    def name(self) -> str:
        return version_name(self.number)


_PROMPTS = sa.select(*(prompts.c[each.name] for each in fields(Prompt)))
_VERSIONS = sa.select(*(prompt_versions.c[each.name] for each in fields(Version)))


def list_prompts(tx: Tx, project_id: int) -> list[tuple[Prompt, Version]]:
    """Each with its newest version, by alias."""
    other = prompt_versions.alias()
    newest = sa.select(sa.func.max(other.c.number)).where(other.c.prompt_id == prompts.c.id)
    query = _PROMPTS.add_columns(*_VERSIONS.selected_columns).join(prompt_versions)
    query = query.where(
        prompts.c.project_id == project_id, prompt_versions.c.number == newest.scalar_subquery()
    )
    cut = len(fields(Prompt))
    found = [(Prompt(*row[:cut]), Version(*row[cut:])) for row in tx.execute(query)]
    return sorted(found, key=lambda pair: pair[0].alias)


def load_prompt(tx: Tx, project_id: int, reference: str) -> Prompt | None:
    """By its alias, or else its id."""
    named = (prompts.c.alias == reference) | (prompts.c.id == reference)
    with masking_by(Verbatim()):
        rows = tx.execute(_PROMPTS.where(prompts.c.project_id == project_id, named)).all()
    return min((Prompt(*row) for row in rows), key=lambda p: p.alias != reference, default=None)


def save_prompt(tx: Tx, project_id: int, prompt: Prompt) -> None:
    changed = {"branches": prompt.branches, "labels": prompt.labels}
    insert = upsert(tx, prompts).values(project_id=project_id, **asdict(prompt))
    with masking_by(Verbatim()):
        tx.execute(insert.on_conflict_do_update(index_elements=["id"], set_=changed))


def remove_prompt(tx: Tx, prompt: Prompt) -> None:
    tx.execute(prompts.delete().where(prompts.c.id == prompt.id))


def load_versions(tx: Tx, prompt: Prompt) -> dict[int, Version]:
    """By number, the newest first."""
    query = _VERSIONS.where(prompt_versions.c.prompt_id == prompt.id)
    rows = tx.execute(query.order_by(prompt_versions.c.number.desc()))
    return {row.number: Version(*row) for row in rows}


def load_version(tx: Tx, prompt: Prompt, **by: object) -> Version | None:
    """`by` is a `number` or a `hash`. With neither, the newest."""
    query = _VERSIONS.filter_by(prompt_id=prompt.id, **by).order_by(prompt_versions.c.number.desc())
    row = tx.execute(query.limit(1)).first()
    return Version(*row) if row else None


def load_content(tx: Tx, version: Version) -> dict[str, Any]:
    query = sa.select(prompt_versions.c.content).where(prompt_versions.c.hash == version.hash)
    content: dict[str, Any] = tx.execute(query).scalar_one()
    return content


def insert_version(tx: Tx, version: Version, content: dict[str, Any]) -> None:
    with masking_by(Verbatim()):
        tx.execute(prompt_versions.insert(), asdict(version) | {"content": content})


def versions_by_hash(tx: Tx, project_id: int, hashes: Iterable[str]) -> list[tuple[str, Version]]:
    """Each with its prompt's alias."""
    query = _VERSIONS.add_columns(prompts.c.alias).join(prompts)
    query = query.where(prompts.c.project_id == project_id, prompt_versions.c.hash.in_(hashes))
    return [(row.alias, Version(*row[:-1])) for row in tx.execute(query)]


def batches_naming(tx: Tx, project_id: int, version: Version, most: int) -> list[str]:
    """The newest of those whose hyperparameters have its hash."""
    names_it = sa.cast(batches.c.details, sa.Text).contains(f'"{version.hash}"')
    query = sa.select(batches.c.name).where(batches.c.project_id == project_id, names_it)
    return list(tx.scalars(query.order_by(batches.c.created_at.desc()).limit(most)))
