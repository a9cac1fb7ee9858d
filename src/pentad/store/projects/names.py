"""Projects: everything stored belongs to exactly one."""

import sqlalchemy as sa

from pentad.model.errors import NotFoundError, did_you_mean
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import upsert
from pentad.store.schema.base import projects
from pentad.store.schema.columns import now


def project_names(tx: Tx) -> dict[int, str]:
    return {row.id: row.name for row in tx.execute(sa.select(projects).order_by(projects.c.id))}


def project_id_of(tx: Tx, name: str) -> int:
    found: int | None = tx.scalar(sa.select(projects.c.id).where(projects.c.name == name))
    if found is None:
        raise NotFoundError(
            f"There is no project '{name}'.{did_you_mean(name, project_names(tx).values())} "
            "`pentad keys create --project NAME` makes one."
        )
    return found


def ensure_project(tx: Tx, name: str) -> int:
    tx.execute(upsert(tx, projects).values(name=name, created_at=now()).on_conflict_do_nothing())
    return project_id_of(tx, name)
