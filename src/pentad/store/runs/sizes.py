"""How large stored runs are, so that a page of them is bounded in bytes as well as in number."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from pentad.model.settings import MIB
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import chunks_by_size
from pentad.store.schema.runs import runs, spans

PAGE_BYTES = 16 * MIB
_BYTES_A_SPAN = 500  # in memory, without its text


def _bytes(tx: Tx, table: sa.Table, names: str) -> sa.ColumnElement[Any]:
    sizes = [
        sa.func.length(sa.cast(table.c[name], sa.LargeBinary))
        if tx.dialect.name == "sqlite"
        else sa.func.octet_length(sa.cast(table.c[name], sa.Text))
        for name in names.split()
    ]
    return sum((sa.func.coalesce(size, 0) for size in sizes), start=sa.literal(0))


def in_portions(tx: Tx, pks: Sequence[int]) -> Iterator[list[int]]:
    """The same runs in the same order. A portion holds at least one."""
    of_runs = sa.select(runs.c.pk, _bytes(tx, runs, "input output expected metadata details"))
    of_span = _bytes(tx, spans, "input content tool_args tool_result details") + _BYTES_A_SPAN
    of_spans = sa.select(spans.c.run_pk, sa.func.sum(of_span)).group_by(spans.c.run_pk)
    sizes = Counter[int]()
    for query in (of_runs.where(runs.c.pk.in_(pks)), of_spans.where(spans.c.run_pk.in_(pks))):
        sizes.update({pk: int(size) for pk, size in tx.execute(query)})
    return chunks_by_size(pks, sizes.__getitem__, PAGE_BYTES)
