"""Each run's use of tools and agents, packed so that a board can sum them without a GROUP BY."""

import hashlib
import math
import struct
from collections.abc import Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from pentad.model.facts import AgentUse, ToolUse
from pentad.store.engine.database import Tx
from pentad.store.schema.runs import run_agents, run_tools
from pentad.text.masking import mask

_NUMBERS = 5  # the most that either kind has after its name
_RECORD = struct.Struct(f"<q{_NUMBERS}d")  # a digest of kind and name, then the numbers
_TABLES: dict[Any, sa.Table] = {ToolUse: run_tools, AgentUse: run_agents}
_FIELDS = {kind: attrgetter(*kind.__slots__) for kind in _TABLES}


@lru_cache(maxsize=4096)
def _digest(table: sa.Table, name: str) -> int:
    named = f"{table.name} {mask(name)}".encode()
    return int.from_bytes(hashlib.sha256(named).digest()[:8], "little", signed=True)


def packed_uses(uses: Sequence[ToolUse | AgentUse]) -> bytes:
    records = []
    for use in uses:
        name, *numbers = _FIELDS[type(use)](use)
        known = [math.nan if number is None else number for number in numbers]
        known += [math.nan] * (_NUMBERS - len(numbers))
        records.append(_RECORD.pack(_digest(_TABLES[type(use)], name), *known))
    return b"".join(records)


class UseTotals:
    """Sums over runs. A number that no run knows stays unknown."""

    def __init__(self) -> None:
        self._sums: dict[int, list[float | None]] = {}
        self._names: dict[int, tuple[Any, str]] = {}

    def add(self, tx: Tx, pks: Sequence[int], packed: bytes) -> None:
        """`packed` is the joined `uses` of the runs with these keys, which ascend."""
        import numpy as np

        first, *columns = np.frombuffer(packed, dtype="<f8").reshape(-1, 1 + _NUMBERS).T.copy()
        ordered = np.sort(first.view("<i8"))
        digests = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        which = np.searchsorted(digests, first.view("<i8"))
        totals = [self._sums.setdefault(digest, [None] * _NUMBERS) for digest in digests.tolist()]
        for place, column in enumerate(columns):
            known = ~np.isnan(column)
            sums = np.bincount(which, np.where(known, column, 0)).tolist()
            counts = np.bincount(which, known).tolist()
            for total, added, count in zip(totals, sums, counts, strict=True):
                if count:
                    total[place] = (total[place] or 0) + added
        if len(self._sums) > len(self._names):
            for kind, table in _TABLES.items():
                query = sa.select(table.c[kind.__slots__[0]]).distinct()
                for name in tx.scalars(query.where(table.c.run_pk.between(pks[0], pks[-1]))):
                    if (digest := _digest(table, name)) in self._sums:
                        self._names[digest] = (kind, name)

    @property
    def tools(self) -> list[ToolUse]:
        """Most called first."""
        return sorted(self._of(ToolUse), key=lambda use: (-use.calls, use.tool_name))

    @property
    def agents(self) -> list[AgentUse]:
        """Most talkative first."""
        return sorted(self._of(AgentUse), key=lambda use: (-use.turns, use.agent_name))

    def _of(self, kind: Any) -> list[Any]:
        types = [_TABLES[kind].c[field].type.python_type for field in kind.__slots__[1:]]
        return [
            kind(
                name,
                *(
                    n if n is None else cast(n)
                    for cast, n in zip(types, self._sums[digest], strict=False)
                ),
            )
            for digest, (its_kind, name) in self._names.items()
            if its_kind is kind
        ]
