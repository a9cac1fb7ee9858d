"""Write what is derived from runs, and read it back for a board."""

from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from pentad.model.facts import FACT_NAMES, AgentUse, Derived, ToolUse, values_of
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import columns_of, insert_columns
from pentad.store.runs.changes import note_changed, note_changes
from pentad.store.runs.selection import selected
from pentad.store.runs.uses import USES_LENGTH, packed_uses
from pentad.store.schema.runs import run_agents, run_facts, run_tools, runs
from pentad.store.schema.vectors import packed_facts

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from pentad.figures.runs import Runs

_REPEATED = sorted(set(run_facts.c.keys()) & set(runs.c.keys()) - set(FACT_NAMES))
# SQLite uses the partial index only if spelt as there. The limit keeps a selection's conditions
# out, which would draw the planner to a big index.
_RUNNING = sa.select(runs).where(sa.text("status = 'running'")).limit(2**31 - 1).subquery()


def insert_derived(tx: Tx, items: Sequence[tuple[int, Mapping[str, Any], Derived]]) -> None:
    """Each item is a run's key, its row and what was derived from it."""
    if not items:
        return
    pks, run_rows, derived = zip(*items, strict=True)
    values = [values_of(each.facts) for each in derived]
    columns: dict[str, Sequence[Any]] = {"run_pk": pks}
    columns |= zip(FACT_NAMES, zip(*values, strict=True), strict=True)
    columns |= {name: [row.get(name) for row in run_rows] for name in _REPEATED}
    columns |= columns_of(derived, ("verifier", "language"))
    columns["vector"] = list(map(packed_facts, values))
    columns["uses"] = [packed_uses([*each.tools, *each.agents]) for each in derived]
    insert_columns(tx, run_facts, columns)
    note_changes(tx, zip(*itemgetter("project_id", "listed_at", "batch_id")(columns), strict=True))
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
    note_changed(tx, pks)
    for table in (run_facts, run_tools, run_agents):
        tx.execute(table.delete().where(table.c.run_pk.in_(pks)))


def load_facts(tx: Tx, selection: Selection, extra: Sequence[str] = ()) -> "Runs":
    """The finished runs, in the order they were stored.

    `extra` names columns of `run_facts`; `run_pk` is always there, and `listed_at` is in seconds.
    """
    import numpy as np

    from pentad.figures.runs import Runs, numbered
    from pentad.store.runs.bulk import selected_pks

    pks = selected_pks(tx, selection)
    names = ["run_id", *([] if selection.production else ["task_id"]), *extra]
    facts, found = fact_columns(tx, pks, names)
    run_ids, tasks = found.pop("run_id"), np.arange(len(pks))
    task_ids = found.pop("task_id", run_ids)
    if not selection.production:
        if selection.batch is None:
            task_ids = np.where(np.equal(task_ids, np.array(None)), run_ids, task_ids)
        tasks, task_ids = numbered(task_ids)
    return Runs(facts, run_ids, tasks, task_ids, found | {"run_pk": pks})


def fact_columns(
    tx: Tx, pks: "NDArray[Any]", extra: Sequence[str]
) -> tuple[dict[str, "NDArray[Any]"], dict[str, Any]]:
    """The facts that any of these runs knows, and the extra columns: arrays, or joined bytes."""
    import numpy as np

    from pentad.store.runs.bulk import BINARY, chunked_columns

    facts, whole_numbers = {}, ("listed_at", USES_LENGTH)
    found: dict[str, Any] = {
        name: bytearray()
        if name in BINARY
        else np.empty(len(pks), np.int64 if name in whole_numbers else object)
        for name in extra
    }
    for some, (packed, *columns) in chunked_columns(tx, pks, ["vector", *extra]):
        values = np.frombuffer(packed, dtype="<f8").reshape(-1, len(FACT_NAMES))
        for at in np.flatnonzero(~np.isnan(np.fmax.reduce(values))).tolist():
            if FACT_NAMES[at] not in facts:
                facts[FACT_NAMES[at]] = np.full(len(pks), np.nan)
            facts[FACT_NAMES[at]][some] = values[:, at]
        for name, column in zip(extra, columns, strict=True):
            if name in BINARY:
                found[name] += column
            else:
                found[name][some] = column
    return facts, found


def verifier_totals(tx: Tx, selection: Selection) -> list[tuple[str | None, str | None, int]]:
    """Each verifier and language with its number of claims."""
    column = run_facts.c
    query = sa.select(column.verifier, column.language, sa.func.sum(column.n_claims))
    query = query.where(selected(selection, run_facts), column.n_claims > 0)
    rows = tx.execute(query.group_by(column.verifier, column.language))
    return [(verifier, language, int(claims)) for verifier, language, claims in rows]


def count_running(tx: Tx, selection: Selection) -> int:
    return tx.execute(sa.select(sa.func.count()).where(selected(selection, _RUNNING))).scalar_one()


def coordinates(tx: Tx, selection: Selection) -> dict[str, set[Any]]:
    """The known values of what a comparison should hold still."""
    names = ("model_name", "temperature", "seed", "max_messages")
    query = sa.select(*(runs.c[name] for name in names)).where(selected(selection, runs))
    rows = tx.execute(query.distinct()).all()
    return {name: {row[place] for row in rows} - {None} for place, name in enumerate(names)}
