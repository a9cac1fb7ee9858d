"""Some traces as numpy columns, and those as bytes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pentad.figures.runs import Mask
from pentad.stats.intervals import Indices
from pentad.text.compression import compressed, decompressed

Columns = dict[str, NDArray[Any]]

_Packed = tuple[str, bool, bytes]  # a column's type, whether one value stands for all, and its data
_TABLES = msgspec.msgpack.Decoder(dict[str, tuple[int, dict[str, _Packed]]])
_RUNS = ""  # among the names of the parts


@dataclass(frozen=True)
class Block:
    """Every column is of int64 or of float64. One of floats may be left out where it is all NaN."""

    runs: Columns  # `run_pk`, and more
    parts: dict[str, Columns] = field(default_factory=dict)  # each has the `rows` of its runs

    def __len__(self) -> int:
        return len(self.runs["run_pk"])

    def take(self, rows: Mask | Indices) -> "Block":
        rows = np.flatnonzero(rows) if rows.dtype == bool else rows
        places = np.full(len(self), -1)
        places[rows] = np.arange(len(rows))
        parts = {}
        for name, part in self.parts.items():
            moved = places[part["rows"]]
            if len(kept := np.flatnonzero(moved >= 0)):
                parts[name] = taken(part | {"rows": moved}, kept)
        return Block(taken(self.runs, rows), parts)

    def packed(self) -> bytes:
        tables = {_RUNS: self.runs} | self.parts
        return msgspec.msgpack.encode(
            {
                table: (_length(columns), {n: _packed(c) for n, c in columns.items()})
                for table, columns in tables.items()
            }
        )


def unpacked(packed: Sequence[bytes], is_wanted: Callable[[str], bool] = lambda _: True) -> Block:
    """One or more, end to end. `is_wanted` is asked of the runs' columns, and of whole parts."""
    pieces: dict[str, list[Columns]] = {}
    start = 0
    for each in packed:
        tables = _TABLES.decode(each)
        for table, (n, columns) in tables.items():
            if table == _RUNS:
                names = [name for name in columns if name == "run_pk" or is_wanted(name)]
                pieces.setdefault(table, []).append({c: _column(*columns[c], n) for c in names})
            elif is_wanted(table):
                part = {name: _column(*column, n) for name, column in columns.items()}
                pieces.setdefault(table, []).append(part | {"rows": part["rows"] + start})
        start += tables[_RUNS][0]
    whole = {table: joined(some) for table, some in pieces.items()}
    return Block(whole.pop(_RUNS), whole)


def with_parts(block: Block, more: Mapping[str, Columns]) -> Block:
    parts = block.parts
    added = {name: joined([parts[name], it]) if name in parts else it for name, it in more.items()}
    return Block(block.runs, parts | added)


def end_to_end(blocks: Sequence[Block]) -> Block:
    starts = np.cumsum([0, *map(len, blocks)])
    parts = {
        name: joined(
            [
                block.parts[name] | {"rows": block.parts[name]["rows"] + start}
                for block, start in zip(blocks, starts, strict=False)
                if name in block.parts
            ]
        )
        for name in dict.fromkeys(name for block in blocks for name in block.parts)
    }
    return Block(joined([block.runs for block in blocks]), parts)


def joined(pieces: Sequence[Columns]) -> Columns:
    found = {}
    for name in dict.fromkeys(name for piece in pieces for name in piece):
        # An empty piece may lack any column, and no NaN can stand in among whole numbers.
        held = (p for p in pieces if name in p or _length(p))
        some = [p[name] if name in p else np.full(_length(p), np.nan) for p in held]
        found[name] = np.concatenate(some, dtype=np.int64 if some[0].dtype.kind == "i" else float)
    return found


def taken(columns: Columns, rows: Mask | Indices) -> Columns:
    return {name: column[rows] for name, column in columns.items()}


def _length(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def _packed(column: NDArray[Any]) -> _Packed:
    """In half the width where that loses nothing, since there is then half as much to unpack."""
    with np.errstate(over="ignore"):
        narrow = column.astype(f"<{column.dtype.kind}4")
    if not np.array_equal(narrow, column, equal_nan=True):
        narrow = column.astype(f"<{column.dtype.kind}8")
    if len(column) and np.array_equal(column[1:], column[:-1], equal_nan=True):
        return narrow.dtype.str, True, narrow[:1].tobytes()
    return narrow.dtype.str, False, compressed(narrow.tobytes())


def _column(dtype: str, is_constant: bool, data: bytes, n: int) -> NDArray[Any]:
    return np.frombuffer(data * n if is_constant else decompressed(data), dtype)
