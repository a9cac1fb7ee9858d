"""Small look-ups for the board and the web pages."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import rows_among
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import batches, run_facts, run_tools, runs

_MARKS = sa.cast(runs.c.marks, sa.Text)
_OTHER_RUNS_LOOKED_AT = 1000


def batch_names(tx: Tx, project_id: int, limit: int = 200) -> list[str]:
    """The one written last comes first."""
    query = sa.select(batches.c.name).where(batches.c.project_id == project_id)
    return list(tx.scalars(query.order_by(batches.c.updated_at.desc()).limit(limit)))


def has_runs(tx: Tx, selection: Selection) -> bool:
    return tx.scalar(sa.select(runs.c.pk).where(selected(selection, runs)).limit(1)) is not None


def latest_time(tx: Tx, selection: Selection, skip: int = 0) -> datetime | None:
    """Of the latest run but `skip`. None where there are not so many."""
    query = sa.select(runs.c.listed_at).where(selected(selection, runs))
    query = query.order_by(runs.c.listed_at.desc()).offset(skip).limit(1)
    found: datetime | None = tx.scalar(query)
    return found


def count_marks(tx: Tx, selection: Selection) -> dict[str, int]:
    """How many finished runs have each list of marks, as JSON."""
    # Without a time, SQLite would take another index of the batch, and read all its runs.
    selection = replace(selection, since=selection.since or datetime.min.replace(tzinfo=UTC))
    query = sa.select(_MARKS, sa.func.count()).where(selected(selection, runs))
    query = query.where(runs.c.marks.is_not(None), runs.c.status != "running")
    return dict(tx.execute(query.group_by(_MARKS)).all())


def marks_of(tx: Tx, pks: Sequence[int]) -> list[str]:
    found = dict(rows_among(tx, sa.select(runs.c.pk, _MARKS), runs.c.pk, pks))
    return [found[pk] for pk in pks]


def claim_counts(tx: Tx, selection: Selection) -> dict[str, tuple[int, int]]:
    """Supported claims and all claims of each run that had any checked, the last stored first."""
    query = sa.select(*run_facts.c["run_pk", "run_id", "n_supported", "n_claims"])
    chosen = selected(selection, run_facts)
    if selection.run_ids is not None:  # which only `runs` has an index of
        chosen = run_facts.c.run_pk.in_(sa.select(runs.c.pk).where(selected(selection, runs)))
    rows = tx.execute(query.where(chosen, run_facts.c.n_claims > 0))
    return {row.run_id: (row.n_supported or 0, row.n_claims) for row in sorted(rows, reverse=True)}


def runs_with_tool_errors(
    tx: Tx, selection: Selection, tool_name: str, *, empty: bool
) -> list[str]:
    """Those with most failed calls first, or else with most empty ones."""
    errors = run_tools.c.empty if empty else run_tools.c.failed
    query = sa.select(runs.c.run_id).select_from(runs.join(run_tools))
    query = query.where(selected(selection, runs), run_tools.c.tool_name == tool_name, errors > 0)
    return list(tx.scalars(query.order_by(errors.desc(), runs.c.pk)))


def has_more_traces_since(tx: Tx, project_id: int, count: int, since: datetime) -> bool:
    """By when they were stored, whatever their own clocks say. Also where so many runs of any
    kind have come that these cannot be counted quickly.
    """
    looked_at = count + _OTHER_RUNS_LOOKED_AT
    newest = sa.select(*runs.c["project_id", "batch_id", "recorded_at"]).order_by(runs.c.pk.desc())
    last = newest.limit(looked_at).subquery().c
    is_its_trace = (last.project_id == project_id) & last.batch_id.is_(None)
    counts = sa.select(sa.func.count(), sa.func.count().filter(is_its_trace))
    recent, its = tx.execute(counts.where(last.recorded_at >= since)).one()
    return bool(its > count or recent == looked_at)


def environments(tx: Tx, project_id: int) -> list[str]:
    """Those of recent traces, to offer."""
    traces = selected(Selection(project_id=project_id, production=True), runs)
    latest = sa.select(runs.c.environment).where(traces).order_by(runs.c.listed_at.desc())
    names = tx.scalars(sa.select(latest.limit(50_000).subquery().c.environment).distinct())
    return sorted(filter(None, names))[:100]
