"""Each run's use of tools and agents, packed so that a board can sum them without a GROUP BY."""

import hashlib
import math
import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from pentad.model.facts import AgentUse, ToolUse
from pentad.store.engine.database import Tx
from pentad.store.engine.statements import rows_among
from pentad.store.schema.runs import run_agents, run_tools
from pentad.text.masking import mask

if TYPE_CHECKING:
    from numpy.typing import NDArray

USES_LENGTH = "length(uses)"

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


def use_columns(packed: Any, lengths: "NDArray[Any]") -> dict[str, "NDArray[Any]"]:
    """From some runs' joined `uses` and the length of each. `rows` has each record's run."""
    import numpy as np

    records = np.frombuffer(packed, dtype="<f8").reshape(-1, 1 + _NUMBERS)
    rows = np.repeat(np.arange(len(lengths)), lengths // _RECORD.size)
    numbers = {str(place): records[:, 1 + place] for place in range(_NUMBERS)}
    return {"rows": rows, "digest": records.view("<i8")[:, 0], **numbers}


@dataclass
class UseTotals:
    """Sums over runs, by digest. A number that no run knows stays unknown."""

    sums: dict[int, list[float | None]] = field(default_factory=dict)
    users: dict[int, int] = field(default_factory=dict)  # the key of a run that can name it

    @classmethod
    def of(cls, uses: Mapping[str, "NDArray[Any]"], pks: "NDArray[Any]") -> "UseTotals":
        """From `use_columns`, and the keys of their runs."""
        import numpy as np

        ordered = np.sort(uses["digest"])
        digests = np.append(ordered[:1], ordered[1:][ordered[1:] != ordered[:-1]])
        which, rows = np.searchsorted(digests, uses["digest"]), np.empty(len(digests), np.intp)
        rows[which] = uses["rows"]
        sums = []
        for column in (uses[str(place)] for place in range(_NUMBERS)):
            total: Any = np.bincount(which, column)
            if np.isnan(total).any():
                known = np.flatnonzero(~np.isnan(column))
                total = np.bincount(which[known], column[known], len(digests)).astype(object)
                total[np.bincount(which[known], None, len(digests)) == 0] = None
            sums.append(total.tolist())
        keys = digests.tolist()
        by_digest = dict(zip(keys, map(list, zip(*sums, strict=True)), strict=True))
        return cls(by_digest, dict(zip(keys, pks[rows].tolist(), strict=True)))

    def add(self, other: "UseTotals") -> None:
        self.users |= other.users
        for digest, more in other.sums.items():
            both = zip(self.sums.get(digest, [None] * _NUMBERS), more, strict=True)
            self.sums[digest] = [a if b is None else (a or 0) + b for a, b in both]

    def tools(self, tx: Tx) -> list[ToolUse]:
        """Most called first."""
        return sorted(self._of(tx, ToolUse), key=lambda use: (-use.calls, use.tool_name))

    def agents(self, tx: Tx) -> list[AgentUse]:
        """Most talkative first."""
        return sorted(self._of(tx, AgentUse), key=lambda use: (-use.turns, use.agent_name))

    def _of(self, tx: Tx, kind: Any) -> Iterator[Any]:
        table, (named_by, *numbers) = _TABLES[kind], kind.__slots__
        types = [table.c[each].type.python_type for each in numbers]
        query, users = sa.select(table.c[named_by]), set(self.users.values())
        for name in {name for (name,) in rows_among(tx, query, table.c.run_pk, users)}:
            if sums := self.sums.get(_digest(table, name)):
                cast = (n if n is None else to(n) for to, n in zip(types, sums, strict=False))
                yield kind(name, *cast)
