"""How each task of a batch was graded, to tell whether batches are held to one standard."""

from collections import defaultdict
from dataclasses import dataclass

import sqlalchemy as sa

from pentad.model.run import BY_MODEL, REPORTED
from pentad.model.selection import Selection
from pentad.store.engine.database import Tx
from pentad.store.runs.selection import selected
from pentad.store.schema.runs import runs


@dataclass(frozen=True)
class Gradings:
    ways: dict[str, set[str]]  # by task
    expected: dict[str, int]  # by task, a hash of its reference
    models: set[str]  # the judges and local models that gave a grade


def gradings(tx: Tx, selection: Selection) -> Gradings:
    run, found = runs.c, Gradings(defaultdict(set), {}, set())
    columns = (run.task_id, run.grader, run.graded_by, run.format_valid, run.expected)
    query = sa.select(*columns, run.judge_meta).where(
        selected(selection, runs), run.success.is_not(None), run.status == "completed"
    )
    for task, grader, graded_by, format_valid, expected, meta in tx.execute(
        query, execution_options={"yield_per": 1000}
    ):
        # The default grader asks the local model about some answers, and is one grader still.
        way = REPORTED if graded_by == REPORTED else (grader or "").strip().lower() or "default"
        found.ways[task].add(way if format_valid is None else f"{way} + FINAL ANSWER")
        if expected is not None:
            found.expected[task] = hash(expected.strip())
        if graded_by in (BY_MODEL, "judge") and meta and meta.get("judge"):
            found.models.add(str(meta["judge"]))
    return found
