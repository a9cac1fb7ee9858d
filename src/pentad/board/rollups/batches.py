"""A large batch's numbers, kept as one block. Its figures are exact."""

import msgspec
import numpy as np

from pentad.board.metric_scores import by_metric
from pentad.board.totals import Summed, Totals, read_with_uses, sum_up, totals_of
from pentad.figures.runs import Runs
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.engine.store import Store
from pentad.store.rollups import kept
from pentad.store.rollups.block import Block, unpacked, with_parts
from pentad.store.scoring.columns import scores_of_runs, scores_of_threads, split_by_way

FEWEST_RUNS = 10_000

_PACKED = msgspec.msgpack.Decoder(tuple[bytes, list[str], list[str], Summed])


def totals_of_batch(store: Store, tx: Tx, batch: Selection, by: str | None) -> Totals:
    """Of a whole one."""
    (state,) = kept.hours_of_days(tx, batch) or [kept.Hour(0, 0, True)]
    if kept.kept_changes(tx, batch, [state]).get(("batch", 0)) == state.changes:
        runs, block, summed = _unpacked(kept.load_kept(tx, batch, "batch", [0])[0])
    else:
        runs, uses = read_with_uses(tx, batch, ())
        pks, summed = runs.extra["run_pk"], sum_up(tx, batch, runs, uses)
        columns = runs.facts | {"run_pk": pks, "tasks": runs.tasks}
        block = Block(columns, split_by_way(scores_of_runs(tx, pks), pks))
        if len(runs) >= FEWEST_RUNS and state.is_quiet:
            whole = (block.packed(), runs.run_ids.tolist(), runs.task_ids.tolist(), summed)
            kept.keep(store, batch, {("batch", 0): (state.changes, msgspec.msgpack.encode(whole))})
    pks = runs.extra["run_pk"]
    parts = with_parts(block, split_by_way(scores_of_threads(tx, batch, pks), pks)).parts
    return totals_of(tx, batch, by, (runs, by_metric(parts, batch)), summed)


def _unpacked(packed: bytes) -> tuple[Runs, Block, Summed]:
    columns, run_ids, task_ids, summed = _PACKED.decode(packed)
    facts = dict((block := unpacked([columns])).runs)
    tasks, extra = facts.pop("tasks"), {"run_pk": facts.pop("run_pk")}
    runs = Runs(facts, np.array(run_ids, object), tasks, np.array(task_ids, object), extra)
    return runs, block, summed
