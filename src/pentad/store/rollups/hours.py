"""Read an hour's traces from their rows into blocks, which hold numbers and no text of a run's.

What a trace has in words is kept as a likeness, which is a digest of it. SQL is then asked about
one trace of each likeness, and so what a filter means is written nowhere else.
"""

import hashlib
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import sqlalchemy as sa

from pentad.model.filter import Filter
from pentad.model.selection import Selection
from pentad.stats.intervals import Indices
from pentad.stats.sampling import scrambled
from pentad.store.engine.database import Tx
from pentad.store.rollups.block import Block, Columns, unpacked
from pentad.store.runs.bulk import among, selected_pks
from pentad.store.runs.categories import CATEGORIES
from pentad.store.runs.facts import fact_columns
from pentad.store.runs.uses import USES_LENGTH, use_columns
from pentad.store.schema.runs import runs
from pentad.store.scoring.columns import scores_of_runs, split_by_way
from pentad.text.masking import mask

USES = "uses"  # a part; the others hold scores, and are named by their `WAY`
MOST_RUNS = 20_000  # in a block

_COMPARED = ("environment", "model_name", "name", "status", "tags", "marks")
_TEXTS = [sa.cast(runs.c[name], sa.Text) for name in (*_COMPARED, "metadata")]
_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])
_MOST_MEMBERS = 64  # of the metadata, in a block
_OTHER_MEMBERS = "other members"


def read_hour(tx: Tx, hour: Selection) -> Iterator[tuple[Block, Block]]:
    """In pieces: the columns of some of its traces, and their likenesses for filters."""
    every = selected_pks(tx, hour)
    for start in range(0, len(every), MOST_RUNS):
        pks = every[start : start + MOST_RUNS]
        wanted = ["listed_at", "thread_id", "verifier", "language", "uses", USES_LENGTH]
        facts, more = fact_columns(tx, pks, wanted)
        rows = tx.execute(sa.select(*_TEXTS).where(among(runs.c.pk, pks)).order_by(runs.c.pk))
        *plain, metadata = zip(*rows.all(), strict=True)
        likes = dict(zip(_COMPARED, map(_digests, plain), strict=True))
        columns = facts | placed(pks, more["listed_at"], more["thread_id"])
        verifiers = list(zip(more["verifier"], more["language"], strict=True))
        columns |= {"marks": likes["marks"], "verifier": _digests(verifiers)}
        parts = split_by_way(scores_of_runs(tx, pks), pks)
        parts[USES] = use_columns(more["uses"], more[USES_LENGTH])
        yield Block(columns, parts), Block({"run_pk": pks} | likes | _of_members(pks, metadata))


def placed(pks: Indices, times: Indices, thread_ids: Sequence[str | None]) -> Columns:
    return {"run_pk": pks, "listed_at": times, "thread": _digests(thread_ids)}


def _digests(values: Sequence[Any]) -> Indices:
    found = {value: _digest(value) for value in set(values)}
    return np.fromiter(map(found.__getitem__, values), np.int64, len(values))


def _digest(value: object) -> int:
    """0 stands for none."""
    if value is None:
        return 0
    hashed = hashlib.blake2b(msgspec.msgpack.encode(value), digest_size=8)
    return int.from_bytes(hashed.digest(), signed=True)


def _of_members(pks: Indices, metadata: Sequence[str | None]) -> Columns:
    members = [_MEMBERS.decode(text or "{}") for text in metadata]
    keys = list(dict.fromkeys(key for its in members for key in its))
    found = {
        _member(key): _digests([bytes(its[key]) if key in its else None for its in members])
        for key in keys[:_MOST_MEMBERS]
    }
    # Of the members beyond those nothing is known, and so no trace is like another.
    return found | {_OTHER_MEMBERS: pks if keys[_MOST_MEMBERS:] else np.zeros_like(pks)}


def _member(key: str) -> str:
    return f"member {_digest(key)}"


def likenesses_of(category: str, key: str = "") -> set[str] | None:
    """Those that settle a trace's values in a category. None where it reads more than they hold."""
    read = CATEGORIES[category]
    if read.column in _COMPARED:
        return {read.column}
    if read.member is None:
        return None
    path = read.member or key  # a dot may be part of a name, or go one level down
    return {_member(mask(path)), _member(mask(path.partition(".")[0]))}


def likenesses_for(filter: Filter) -> set[str] | None:
    each = [likenesses_of(one.category, one.key or "") for one in filter.conditions]
    return None if None in each else {name for names in each for name in names or ()}


def likeness(packed: bytes, names: set[str]) -> Columns:
    """The keys of a block of likenesses, and for each trace one digest of all that are named."""
    columns = unpacked([packed], lambda name: name in names or name == _OTHER_MEMBERS).runs
    joint = np.zeros(len(columns["run_pk"]), np.int64)
    for name in sorted(names):
        joint = scrambled(joint) + columns.get(name, columns[_OTHER_MEMBERS])
    return {"run_pk": columns["run_pk"], "likeness": joint}
