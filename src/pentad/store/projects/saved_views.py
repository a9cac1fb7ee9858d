"""Write, load and delete saved views."""

from typing import Any

import sqlalchemy as sa

from pentad.store.engine.database import Tx
from pentad.store.schema.saved_views import saved_views

_view = saved_views.c


def load_views(tx: Tx, project_id: int) -> dict[str, dict[str, Any]]:
    query = sa.select(_view.name, _view.choice).where(_view.project_id == project_id)
    return dict(sorted((name, choice) for name, choice in tx.execute(query)))


def insert_view(tx: Tx, project_id: int, name: str, choice: dict[str, Any]) -> None:
    tx.execute(saved_views.insert(), {"project_id": project_id, "name": name, "choice": choice})


def remove_view(tx: Tx, project_id: int, name: str) -> None:
    tx.execute(saved_views.delete().where(_view.project_id == project_id, _view.name == name))
