"""Know a run again that 0.1.0 stored. Its id and its hashes were taken after other masking."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from pentad.model.run import Located, Run
from pentad.store.runs.records import run_id_for
from pentad.tasks.join import task_id_of
from pentad.text.masking import masking_by, may_need_masking
from pentad.text.masking.first_release import FirstRelease

T = TypeVar("T")


def as_first_released(work: Callable[[], T]) -> T:
    with masking_by(FirstRelease()):
        return work()


class KnownRuns:
    """Finds the stored place of a run that masking has changed, and that its question or its id
    would therefore not lead to.
    """

    def __init__(
        self, batch: str, stored: Mapping[str, str], digest_of: Callable[[Run], str]
    ) -> None:
        """`stored` has the digest of each run's content, by its id."""
        self._batch, self._stored, self._digest_of = batch, stored, digest_of
        self._last_attempt: Counter[str] = Counter()
        self._taken_by: dict[str, str] = {}
        self._run_ids: dict[tuple[str | None, int | None], str] = {}

    def named(self, located: Iterable[Located]) -> Iterator[Located]:
        """Those that it knows get their task and attempt."""
        for position, item in enumerate(located, start=1):
            if self._stored:
                self._name(item.run, position)
            yield item

    def run_id_of(self, run: Run) -> str | None:
        return self._run_ids.get((run.task_id, run.attempt))

    def _name(self, run: Run, position: int) -> None:
        with masking_by(FirstRelease()):
            task_id = task_id_of(run, position)
            attempt = self._last_attempt[task_id] + 1 if run.attempt is None else run.attempt
            self._last_attempt[task_id] = max(self._last_attempt[task_id], attempt)
            run_id = run_id_for(self._batch, task_id, attempt)
            was_masked = may_need_masking([task_id, run.input, run.expected])
        if run_id not in self._stored or not (was_masked or may_need_masking(run)):
            return
        todays = run_id_for(self._batch, task_id_of(run, position), attempt)
        ids = {"run_id": run_id, "batch_id": self._batch, "task_id": task_id, "attempt": attempt}
        digest = partial(self._digest_of, replace(run, **ids))  # type: ignore[arg-type]
        if todays == run_id and self._stored[run_id] not in (digest(), as_first_released(digest)):
            return  # it may be another question with this number
        if self._taken_by.setdefault(run_id, todays) == todays:
            run.task_id, run.attempt = task_id, attempt
            self._run_ids[task_id, attempt] = run_id
