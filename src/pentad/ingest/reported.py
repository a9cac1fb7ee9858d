"""Scores that arrive with their runs, as another tool computed them."""

import pickle
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import IO

from pentad.metrics.registry import axis_of
from pentad.model.score import Score
from pentad.store.scoring.scores import Standing, save_scores
from pentad.text.masking import digest
from pentad.workspace import Workspace

_RUNS_PER_COMMIT = 200
_LONGEST_NAME = 300


def as_stored(
    scores: Iterable[Score], run_id: str | None, span_id: str | None = None
) -> list[Score]:
    """Of one run or span. A name that is used twice gets a number."""
    placed, uses = [], Counter[str]()
    for score in scores:
        uses[name := score.metric[:_LONGEST_NAME]] += 1
        said = [score.status, score.value, score.passed, score.threshold, score.reason]
        placed.append(
            replace(
                score,
                target="run" if span_id is None else "span",
                run_id=run_id,
                span_id=span_id,
                metric=name if uses[name] == 1 else f"{name} ({uses[name]})",
                axis=axis_of(name),
                fingerprint=digest(said),
            )
        )
    return placed


class WaitingScores:
    """Those of an import, which wait in `spool` until its runs are stored."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool

    def add(self, run_id: str | None, scores: Iterable[Score]) -> None:
        if scores:
            pickle.dump(as_stored(scores, run_id), self._spool, pickle.HIGHEST_PROTOCOL)

    def save(self, workspace: Workspace) -> None:
        by_run = self._loaded()
        while some := [score for scores in islice(by_run, _RUNS_PER_COMMIT) for score in scores]:
            with workspace.store.write() as tx:
                save_scores(tx, workspace.project_id, some, _is_needless)

    def _loaded(self) -> Iterator[list[Score]]:
        end = self._spool.tell()
        self._spool.seek(0)
        while self._spool.tell() < end:
            yield pickle.load(self._spool)


def _is_needless(new: Score, current: Standing) -> bool:
    """Reading a file again undoes no score that pentad has made since."""
    return current.collection is not None or current.fingerprint == new.fingerprint
