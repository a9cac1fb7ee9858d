"""The collections that traces, or their spans, ask for by name."""

from collections import Counter
from typing import Any

import sqlalchemy as sa

from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import runs, spans

RECENT_TRACES = 5000  # no index holds the names, so no more than these are read


def named_collections(tx: Tx, selection: Selection) -> Counter[str]:
    """For each name, how many of the newest selected traces give it."""
    newest = sa.select(runs.c.pk).where(selected(selection, runs))
    newest = newest.order_by(runs.c.listed_at.desc()).limit(RECENT_TRACES)
    both = sa.union(
        *(
            sa.select(key, name := _name_in(tx, table)).where(key.in_(newest), name.is_not(None))
            for table, key in ((runs, runs.c.pk), (spans, spans.c.run_pk))
        )
    )
    return Counter(name for _, name in tx.execute(both))


def _name_in(tx: Tx, table: sa.Table) -> sa.ColumnElement[Any]:
    if tx.dialect.name == "postgresql":
        return sa.func.json_extract_path_text(table.c.details, "metric_collection")
    return sa.func.json_extract(table.c.details, "$.metric_collection")
