"""Write, load and delete evaluation rules."""

import uuid
from dataclasses import asdict, fields

import sqlalchemy as sa

from pentad.model.filter import Filter
from pentad.model.rule import Rule
from pentad.store.engine.database import Tx
from pentad.store.schema.columns import now
from pentad.store.schema.judging import rules

# Built once, since every ingest runs it.
_OF_PROJECT = (
    sa.select(*(rules.c[field.name] for field in fields(Rule)))
    .where(rules.c.project_id == sa.bindparam("project_id"))
    .order_by(rules.c.created_at, rules.c.id)
)


def load_rules(tx: Tx, project_id: int) -> list[Rule]:
    """Oldest first."""
    rows = tx.execute(_OF_PROJECT, {"project_id": project_id}).mappings()
    return [Rule(**{**row, "filters": Filter.stored(row["filters"])}) for row in rows]


def save_rule(tx: Tx, project_id: int, rule: Rule) -> str:
    """Insert it, or overwrite the one with its id. Returns the id."""
    rule_id, time = rule.id or str(uuid.uuid4()), now()
    row = asdict(rule) | {"id": rule_id, "project_id": project_id, "updated_at": time}
    if rule.id is None:
        tx.execute(rules.insert(), row | {"created_at": time})
    else:
        del row["created_at"]
        tx.execute(rules.update().where(_is(project_id, rule_id)).values(row))
    return rule_id


def remove_rule(tx: Tx, project_id: int, rule_id: str) -> None:
    tx.execute(rules.delete().where(_is(project_id, rule_id)))


def _is(project_id: int, rule_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(rules.c.project_id == project_id, rules.c.id == rule_id)
