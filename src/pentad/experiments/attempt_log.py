"""Write attempts as they start, go on and end. Whatever waits together shares one commit."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from pentad.experiments.plan import Attempt, Stamp
from pentad.experiments.transcript import Transcript
from pentad.ingest.record import record
from pentad.model.errors import BusyError
from pentad.model.run import Run, Span
from pentad.store.engine.database import Tx
from pentad.store.runs.attempts import StoredAttempt, stored_attempts
from pentad.store.runs.presence import is_present
from pentad.store.runs.records import Prepared, delete_runs, lock_runs, put_spans
from pentad.text.masking import mask_value
from pentad.workspace import Workspace

_SECONDS_BETWEEN_STEPS = 0.25  # how long a step can go unwritten
OUTAGE_SECONDS = 60


@dataclass(slots=True)
class _Open:
    """A running attempt's steps so far. They are numbered for good when it ends."""

    transcript: Transcript | None = None
    places: dict[int, tuple[int, Span]] = field(default_factory=dict)  # by the span's identity
    offset: int = 0

    def follow(self, transcript: Transcript) -> None:
        self.transcript, self.offset = transcript, 2 * len(self.places)

    def changes(self) -> dict[int, Span]:
        changed = {}
        for span in self.transcript.news() if self.transcript else ():
            place = self.places.setdefault(id(span), (len(self.places), span))[0]
            if span.seq:
                seq, result_seq = span.seq + self.offset, span.result_seq
                result_seq = result_seq and result_seq + self.offset
            else:  # a traced span, which arrives whole
                seq, result_seq = 2 * place + 1, 2 * place + 2 if span.is_call else None
            changed[place] = replace(span, seq=seq, result_seq=result_seq)
        return changed


class _Claim(NamedTuple):
    attempt: Attempt
    run: Run


class _Steps(NamedTuple):
    run_id: str
    changed: dict[int, Span]


_Entry = _Claim | _Steps | Prepared  # an attempt starts, goes on or ends


async def _kept(submit: Callable[[], Awaitable[set[str]]]) -> set[str]:
    """Attempts have been paid for, so they wait out a restart or a failover of the database."""
    deadline = time.monotonic() + OUTAGE_SECONDS
    while time.monotonic() < deadline:
        with suppress(BusyError):
            return await submit()
        await asyncio.sleep(_SECONDS_BETWEEN_STEPS)
    return await submit()


class AttemptLog:
    """`keep` must run beside whatever calls the rest."""

    def __init__(self, workspace: Workspace, owner: int, advance: Callable[[int], None]) -> None:
        self._workspace, self._owner, self._advance = workspace, str(owner), advance
        self._open: dict[str, _Open] = {}
        self._writing: list[asyncio.Future[set[str]]] = []  # the ends of attempts
        self._closing = asyncio.Event()
        self.dropped: dict[str, Run] = {}  # finished here, but no longer ours to store

    async def claim(self, attempt: Attempt, run: Run) -> bool:
        """Store the run as running. False if another process has run it, or is running it."""
        return attempt.run_id in await self._write(_Claim(attempt, run))

    def follow(self, attempt: Attempt, transcript: Transcript) -> None:
        self._open.setdefault(attempt.run_id, _Open()).follow(transcript)

    def unfollow(self, attempt: Attempt) -> None:
        self._open[attempt.run_id].transcript = None

    def finish(self, attempt: Attempt, prepared: Prepared) -> None:
        """The next attempt need not wait until this one is stored."""
        del self._open[attempt.run_id]
        prepared.content_hash = str(attempt.stamp)
        self._writing.append(self._write(prepared))

    def close(self) -> None:
        """`keep` returns once everything finished is stored."""
        self._closing.set()

    async def keep(self) -> None:
        """Write the steps so far, and raise if they or an attempt's end could not be written."""
        while self._writing or not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _SECONDS_BETWEEN_STEPS)
            news = (_Steps(run_id, each.changes()) for run_id, each in self._open.items())
            if steps := [each for each in news if each.changed]:
                await self._write(*steps)
            writing, self._writing = self._writing, []
            await asyncio.gather(*writing)
            self._advance(len(writing))

    def _write(self, *entries: _Entry) -> asyncio.Future[set[str]]:
        submit = partial(self._workspace.store.awrite_jointly, self, self._save, entries)
        return submit() if self._workspace.store.is_sqlite else asyncio.create_task(_kept(submit))

    def _save(self, entries: list[_Entry], tx: Tx) -> set[str]:
        """Returns the ids of the runs whose claims were won."""
        workspace, project_id = self._workspace, self._workspace.project_id
        run_ids = [e.run_id if isinstance(e, _Steps) else str(e.run.run_id) for e in entries]
        lock_runs(tx, project_id, run_ids)
        stored = stored_attempts(tx, workspace.runs(run_ids))
        # A run can be deleted while it runs, or taken over if our connection was cut.
        ours = {id_ for id_, each in stored.items() if Stamp.of(each).owner == self._owner}
        starting, finished = {}, []
        for run_id, entry in zip(run_ids, entries, strict=True):
            match entry:
                case _Claim(attempt, run) if self._is_free(tx, attempt, stored.get(run_id)):
                    stamp = attempt.stamp._replace(owner=self._owner)
                    starting[run_id] = Prepared(run, None, str(stamp))
                case _Steps(_, changed) if run_id in ours:
                    masked = {at: mask_value(span) for at, span in changed.items()}
                    put_spans(tx, project_id, run_id, masked)
                case Prepared() if run_id in ours:
                    finished.append(entry)
                case Prepared() if stored.get(run_id) != (entry.run.status, entry.content_hash):
                    self.dropped[run_id] = entry.run
        if again := list(stored.keys() & starting):  # with their old steps and scores
            delete_runs(tx, workspace.runs(again))
        record(tx, workspace, [*starting.values(), *finished], assessed_next=True)
        return set(starting)

    def _is_free(self, tx: Tx, attempt: Attempt, stored: StoredAttempt | None) -> bool:
        if stored is None or stored.status != "running":
            return stored in (None, attempt.found)
        owner = Stamp.of(stored).owner
        if owner == self._owner:  # our claim was committed, and the answer was lost
            return True
        return not (owner and is_present(self._workspace.store, tx, int(owner)))
