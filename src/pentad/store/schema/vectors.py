"""A run's facts packed as float64s, in the order of `RunFacts`. Only the columns are migrated."""

import math
import struct
from collections.abc import Iterable

import sqlalchemy as sa

from pentad.model.facts import FACT_NAMES
from pentad.store.schema.runs import run_facts

_VECTOR = struct.Struct(f"<{len(FACT_NAMES)}d")
_RUNS_AT_ONCE = 2000


def packed_facts(values: Iterable[float | None]) -> bytes:
    return _VECTOR.pack(*[math.nan if value is None else value for value in values])


def pack_afresh(tx: sa.Connection) -> None:
    """After migrations: the vectors that lack a new fact, from their columns."""
    key = run_facts.c.run_pk
    stale = sa.select(key, *run_facts.c[FACT_NAMES]).order_by(key).limit(_RUNS_AT_ONCE)
    stale = stale.where(sa.func.length(run_facts.c.vector) != _VECTOR.size)
    last = 0
    while rows := tx.execute(stale.where(key > last)).all():
        vectors = [{"key": pk, "vector": packed_facts(values)} for pk, *values in rows]
        tx.execute(run_facts.update().where(key == sa.bindparam("key")), vectors)
        last = rows[-1].run_pk
