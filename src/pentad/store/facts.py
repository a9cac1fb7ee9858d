"""Write what is derived from runs, and read it back for a board."""

import math
import struct
from collections.abc import Mapping, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from pentad.model.facts import FACT_NAMES, AgentUse, Derived, ToolUse
from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.schema.runs import run_agents, run_facts, run_tools, runs
from pentad.store.selection import selected
from pentad.store.statements import insert_many

if TYPE_CHECKING:
    from pentad.model.fact_table import FactTable

_REPEATED = sorted(set(run_facts.c.keys()) & set(runs.c.keys()) - set(FACT_NAMES))
_VECTOR = struct.Struct(f"<{len(FACT_NAMES)}d")
_UNKNOWN = struct.pack("<d", math.nan)
_values_of = attrgetter(*FACT_NAMES)


def insert_derived(tx: Tx, items: Sequence[tuple[int, Mapping[str, Any], Derived]]) -> None:
    """Each item is a run's key, its row and what was derived from it."""
    facts, tools, agents = [], [], []
    for pk, run_row, derived in items:
        values = _values_of(derived.facts)
        row = {name: v for name, v in zip(FACT_NAMES, values, strict=True) if v is not None}
        row |= {name: run_row[name] for name in _REPEATED if name in run_row}
        row["vector"] = _VECTOR.pack(*[math.nan if value is None else value for value in values])
        row.update(run_pk=pk, verifier=derived.verifier, language=derived.language)
        facts.append(row)
        tools += _use_rows(pk, derived.tools)
        agents += _use_rows(pk, derived.agents)
    insert_many(tx, run_facts, facts)
    insert_many(tx, run_tools, tools)
    insert_many(tx, run_agents, agents)


def _use_rows(pk: int, uses: Sequence[ToolUse | AgentUse]) -> list[dict[str, Any]]:
    return [
        {"run_pk": pk, "position": position} | {name: getattr(use, name) for name in use.__slots__}
        for position, use in enumerate(uses)
    ]


def delete_derived(tx: Tx, pks: Sequence[int]) -> None:
    for table in (run_facts, run_tools, run_agents):
        tx.execute(table.delete().where(table.c.run_pk.in_(pks)))


def load_facts(tx: Tx, selection: Selection, extra: Sequence[str] = ()) -> "FactTable":
    """The finished runs, in the order they were stored. `extra` names columns of `run_facts`."""
    import numpy as np

    from pentad.model.fact_table import FactTable

    column = run_facts.c
    task = sa.func.coalesce(column.task_id, column.run_id)
    wanted = [column.run_pk, column.run_id, task, column.vector, *(column[n] for n in extra)]
    rows = tx.execute(sa.select(*wanted).where(selected(selection, run_facts))).all()
    pks, run_ids, task_ids, vectors, *rest = zip(*rows, strict=True) if rows else [()] * len(wanted)
    packed = b"".join(vectors)
    if len(packed) != len(rows) * _VECTOR.size:  # written before the newest facts existed
        packed = b"".join((v + _UNKNOWN * len(FACT_NAMES))[: _VECTOR.size] for v in vectors)
    order = np.argsort(np.array(pks, dtype=np.int64), kind="stable")
    values = np.frombuffer(packed, dtype="<f8").reshape(-1, len(FACT_NAMES))
    extras = {n: np.array(cells, dtype=object)[order] for n, cells in zip(extra, rest, strict=True)}
    if "run_pk" in extras:
        extras["run_pk"] = extras["run_pk"].astype(np.int64)
    if "listed_at" in extras:
        extras["listed_at"] = np.array([int(t.timestamp()) for t in extras["listed_at"]])
    return FactTable(
        np.array(run_ids, dtype=object)[order],
        np.array(task_ids, dtype=object)[order],
        np.asfortranarray(values[order]),  # figures read a column at a time
        extras,
    )


def tool_totals(tx: Tx, selection: Selection) -> list[ToolUse]:
    """Most called first."""
    totals = [ToolUse(*row) for row in _totals(tx, selection, run_tools, ToolUse)]
    return sorted(totals, key=lambda use: (-use.calls, use.tool_name))


def agent_totals(tx: Tx, selection: Selection) -> list[AgentUse]:
    """Most talkative first."""
    totals = [AgentUse(*row) for row in _totals(tx, selection, run_agents, AgentUse)]
    return sorted(totals, key=lambda use: (-use.turns, use.agent_name))


def _totals(tx: Tx, selection: Selection, table: sa.Table, use: type) -> Sequence[sa.Row[Any]]:
    name, *summed = (table.c[field.name] for field in fields(use))
    chosen = sa.select(run_facts.c.run_pk).where(selected(selection, run_facts))
    sums = [sa.cast(sa.func.sum(column), column.type) for column in summed]
    return tx.execute(sa.select(name, *sums).where(table.c.run_pk.in_(chosen)).group_by(name)).all()


def verifier_totals(tx: Tx, selection: Selection) -> list[tuple[str | None, str | None, int]]:
    """Each verifier and language with its number of claims, the most first."""
    column = run_facts.c
    query = sa.select(column.verifier, column.language, sa.func.sum(column.n_claims))
    query = query.where(selected(selection, run_facts), column.n_claims > 0)
    rows = tx.execute(query.group_by(column.verifier, column.language))
    totals = [(verifier, language, int(claims)) for verifier, language, claims in rows]
    return sorted(totals, key=lambda total: (-total[2], str(total)))


def count_running(tx: Tx, selection: Selection) -> int:
    query = sa.select(sa.func.count()).where(selected(selection, runs), runs.c.status == "running")
    return tx.execute(query).scalar_one()


def coordinates(tx: Tx, selection: Selection) -> dict[str, set[Any]]:
    """The known values of what a comparison should hold still."""
    names = ("model_name", "temperature", "seed", "max_messages")
    query = sa.select(*(runs.c[name] for name in names)).where(selected(selection, runs))
    rows = tx.execute(query.distinct()).all()
    return {name: {row[place] for row in rows} - {None} for place, name in enumerate(names)}
