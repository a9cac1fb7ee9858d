"""A project's own causes of failure, and the runs that have them."""

from collections.abc import Sequence

import sqlalchemy as sa

from pentad.model.cause import CAUSES, NO_CAUSE, Cause
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks
from pentad.store.schema.own_causes import own_causes
from pentad.store.schema.runs import runs

_own = own_causes.c


def known_causes(tx: Tx, project_id: int) -> list[Cause]:
    """MAST's, and then the project's own, which have no id."""
    query = sa.select(_own.name, _own.stage, _own.meaning).where(_own.project_id == project_id)
    return [*CAUSES, *(Cause("", *row) for row in sorted(map(tuple, tx.execute(query))))]


def insert_cause(tx: Tx, project_id: int, cause: Cause) -> None:
    row = {"name": cause.name, "stage": cause.stage, "meaning": cause.meaning}
    tx.execute(own_causes.insert(), row | {"project_id": project_id})


def delete_cause(tx: Tx, project_id: int, name: str) -> None:
    tx.execute(own_causes.delete().where(_own.project_id == project_id, _own.name == name))


def own_causes_of(tx: Tx, pks: Sequence[int]) -> dict[int, str]:
    """By key, for those of the runs whose cause is one of their project's own, or "No cause"."""
    same = (_own.project_id == runs.c.project_id) & (_own.name == runs.c.root_cause)
    is_known = sa.exists().where(same) | (runs.c.root_cause == NO_CAUSE)
    query = sa.select(runs.c.pk, runs.c.root_cause).where(is_known)
    found = (tx.execute(query.where(runs.c.pk.in_(some))) for some in chunks(pks))
    return {pk: name for rows in found for pk, name in rows}
