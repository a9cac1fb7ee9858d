"""Write what is derived from runs, and read it back for a board."""

import math
import struct
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from pentad.model.facts import FACT_NAMES, AgentUse, Derived, ToolUse
from pentad.model.selection import Selection
from pentad.store.database import Tx
from pentad.store.schema.runs import run_agents, run_facts, run_tools, runs
from pentad.store.selection import selected
from pentad.store.statements import columns_of, insert_columns
from pentad.store.uses import UseTotals, packed_uses

if TYPE_CHECKING:
    from pentad.model.fact_table import FactTable

_REPEATED = sorted(set(run_facts.c.keys()) & set(runs.c.keys()) - set(FACT_NAMES))
_VECTOR = struct.Struct(f"<{len(FACT_NAMES)}d")
_UNKNOWN = struct.pack("<d", math.nan)
_values_of = attrgetter(*FACT_NAMES)


def insert_derived(tx: Tx, items: Sequence[tuple[int, Mapping[str, Any], Derived]]) -> None:
    """Each item is a run's key, its row and what was derived from it."""
    if not items:
        return
    pks, run_rows, derived = zip(*items, strict=True)
    values = [_values_of(each.facts) for each in derived]
    columns: dict[str, Sequence[Any]] = {"run_pk": pks}
    columns |= zip(FACT_NAMES, zip(*values, strict=True), strict=True)
    columns |= {name: [row.get(name) for row in run_rows] for name in _REPEATED}
    columns |= columns_of(derived, ("verifier", "language"))
    columns["vector"] = [
        _VECTOR.pack(*[math.nan if v is None else v for v in row]) for row in values
    ]
    columns["uses"] = [packed_uses([*each.tools, *each.agents]) for each in derived]
    insert_columns(tx, run_facts, columns)
    _insert_uses(tx, run_tools, pks, [each.tools for each in derived])
    _insert_uses(tx, run_agents, pks, [each.agents for each in derived])


def _insert_uses(
    tx: Tx, table: sa.Table, pks: Sequence[int], uses: Sequence[Sequence[ToolUse | AgentUse]]
) -> None:
    placed = [(pk, *at) for pk, some in zip(pks, uses, strict=True) for at in enumerate(some)]
    if placed:
        owners, positions, records = zip(*placed, strict=True)
        place = {"run_pk": owners, "position": positions}
        insert_columns(tx, table, columns_of(records, records[0].__slots__) | place)


def delete_derived(tx: Tx, pks: Sequence[int]) -> None:
    for table in (run_facts, run_tools, run_agents):
        tx.execute(table.delete().where(table.c.run_pk.in_(pks)))


def load_facts(
    tx: Tx, selection: Selection, extra: Sequence[str] = (), uses: UseTotals | None = None
) -> "FactTable":
    """The finished runs, in the order they were stored.

    `extra` names columns of `run_facts`; `run_pk` is always there, and `listed_at` is in seconds.
    The runs' tools and agents are added to `uses`.
    """
    import numpy as np

    from pentad.model.fact_table import FactTable
    from pentad.store.bulk import chunked_columns, selected_pks

    pks = selected_pks(tx, selection)
    names = ["run_id", *([] if selection.production else ["task_id"]), *extra]
    found = {n: np.empty(len(pks), np.int64 if n == "listed_at" else object) for n in names}
    values = np.empty((len(FACT_NAMES), len(pks)))  # figures read one fact at a time
    wanted = ["vector", *names, *(["uses"] if uses else [])]
    for some, (packed, *columns) in chunked_columns(tx, pks, wanted):
        if uses:
            uses.add(tx, pks[some].tolist(), columns.pop())
        if len(packed) != len(pks[some]) * _VECTOR.size:
            packed = _padded_vectors(tx, pks[some].tolist())
        values[:, some] = np.frombuffer(packed, dtype="<f8").reshape(-1, len(FACT_NAMES)).T
        for name, column in zip(names, columns, strict=True):
            found[name][some] = column
    run_ids = found.pop("run_id")
    task_ids = found.pop("task_id", run_ids)
    if selection.batch is None and not selection.production:
        task_ids = np.where(np.equal(task_ids, np.array(None)), run_ids, task_ids)
    return FactTable(run_ids, task_ids, values.T, found | {"run_pk": pks})


def _padded_vectors(tx: Tx, pks: list[int]) -> bytes:
    """Some were written before the newest facts existed."""
    query = sa.select(run_facts.c.vector).where(run_facts.c.run_pk.in_(pks))
    vectors = tx.scalars(query.order_by(run_facts.c.run_pk))
    return b"".join((vector + _UNKNOWN * len(FACT_NAMES))[: _VECTOR.size] for vector in vectors)


def verifier_totals(tx: Tx, selection: Selection) -> list[tuple[str | None, str | None, int]]:
    """Each verifier and language with its number of claims, the most first."""
    column = run_facts.c
    query = sa.select(column.verifier, column.language, sa.func.sum(column.n_claims))
    query = query.where(selected(selection, run_facts), column.n_claims > 0)
    rows = tx.execute(query.group_by(column.verifier, column.language))
    totals = [(verifier, language, int(claims)) for verifier, language, claims in rows]
    return sorted(totals, key=lambda total: (-total[2], str(total)))


def count_running(tx: Tx, selection: Selection) -> int:
    running = sa.text("status = 'running'")  # SQLite uses the partial index only if spelt as there
    # The limit keeps the selection's conditions out, which would draw the planner to a big index.
    few = sa.select(runs).where(running).limit(2**31 - 1).subquery()
    return tx.execute(sa.select(sa.func.count()).where(selected(selection, few))).scalar_one()


def coordinates(tx: Tx, selection: Selection) -> dict[str, set[Any]]:
    """The known values of what a comparison should hold still."""
    names = ("model_name", "temperature", "seed", "max_messages")
    query = sa.select(*(runs.c[name] for name in names)).where(selected(selection, runs))
    rows = tx.execute(query.distinct()).all()
    return {name: {row[place] for row in rows} - {None} for place, name in enumerate(names)}
