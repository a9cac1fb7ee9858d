"""Write attempts as they start, go on and end. Whatever waits together shares one commit."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pentad.evaluation.live.plan import Attempt, Stamp
from pentad.evaluation.live.transcript import Transcript
from pentad.evaluation.record import record
from pentad.evaluation.workspace import Workspace
from pentad.model.run import Run, Span
from pentad.model.selection import Selection
from pentad.store.attempts import Stored, stored_attempts
from pentad.store.database import Tx
from pentad.store.presence import is_present
from pentad.store.runs import Prepared, delete_runs, lock_runs, put_spans
from pentad.store.statements import chunks
from pentad.text.masking import mask_value

_SECONDS_BETWEEN_STEPS = 0.25  # how long a step can go unwritten
_FEW = 8  # runs that take about as long to store as a commit does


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


@dataclass(slots=True)
class _Pile:
    claims: list[tuple[Attempt, Run, asyncio.Future[bool]]] = field(default_factory=list)
    finished: list[Prepared] = field(default_factory=list)
    steps: dict[str, dict[int, Span]] = field(default_factory=dict)


class Ledger:
    """`keep` must run beside whatever calls the rest."""

    def __init__(self, workspace: Workspace, owner: int, advance: Callable[[int], None]) -> None:
        self._workspace, self._owner, self._advance = workspace, str(owner), advance
        self._open: dict[str, _Open] = {}
        self._pile = _Pile()
        self._wake = asyncio.Event()
        self._closing = False

    async def claim(self, attempt: Attempt, run: Run) -> bool:
        """Store the run as running. False if another process has run it, or is running it."""
        claimed: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._pile.claims.append((attempt, run, claimed))
        self._wake.set()
        return await claimed

    def follow(self, attempt: Attempt, transcript: Transcript) -> None:
        self._open.setdefault(attempt.run_id, _Open()).follow(transcript)

    def unfollow(self, attempt: Attempt) -> None:
        self._open[attempt.run_id].transcript = None

    def finish(self, attempt: Attempt, prepared: Prepared) -> None:
        del self._open[attempt.run_id]
        prepared.content_hash = str(attempt.stamp)
        self._pile.finished.append(prepared)
        self._wake.set()

    def close(self) -> None:
        """`keep` returns once everything finished is stored."""
        self._closing = True
        self._wake.set()

    async def keep(self) -> None:
        clock = asyncio.get_running_loop().time
        steps_due = clock() + _SECONDS_BETWEEN_STEPS
        while not self._closing or self._pile.finished:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(steps_due):
                    await self._wake.wait()
            self._wake.clear()
            pile, self._pile = self._pile, _Pile()
            pile.claims = [claim for claim in pile.claims if not claim[2].done()]
            if clock() >= steps_due:
                steps_due = clock() + _SECONDS_BETWEEN_STEPS
                pile.steps = {id_: new for id_, it in self._open.items() if (new := it.changes())}
            if len(pile.finished) > _FEW:  # agents wait for their claims, so those go first
                await self._store(_Pile(claims=pile.claims))
                pile.claims = []
            await self._store(pile)

    async def _store(self, pile: _Pile) -> None:
        if pile.claims or pile.finished or pile.steps:
            won = await asyncio.to_thread(self._commit, pile)
            self._advance(len(pile.finished))
            for attempt, _, claimed in pile.claims:
                if not claimed.done():
                    claimed.set_result(attempt.run_id in won)

    def _commit(self, pile: _Pile) -> set[str]:
        workspace, project_id = self._workspace, self._workspace.project_id
        run_ids = [*(claim[0].run_id for claim in pile.claims), *pile.steps]
        run_ids += [str(prepared.run.run_id) for prepared in pile.finished]
        with workspace.store.write() as tx:
            lock_runs(tx, project_id, run_ids)
            stored: dict[str, Stored] = {}
            for some in chunks(run_ids):
                stored |= stored_attempts(tx, Selection(project_id=project_id, run_ids=some))
            # A run can be deleted while it runs, or taken over if our session was cut.
            ours = {id_ for id_, each in stored.items() if Stamp.of(each).owner == self._owner}
            starting = {
                attempt.run_id: Prepared(run, None, str(attempt.stamp._replace(owner=self._owner)))
                for attempt, run, _ in pile.claims
                if self._is_free(tx, attempt, stored.get(attempt.run_id))
            }
            for some in chunks(stored.keys() & starting):  # with their old steps and scores
                delete_runs(tx, Selection(project_id=project_id, run_ids=some))
            for run_id in ours & pile.steps.keys():
                put_spans(
                    tx,
                    project_id,
                    run_id,
                    {at: mask_value(span) for at, span in pile.steps[run_id].items()},
                )
            finished = [each for each in pile.finished if each.run.run_id in ours]
            record(tx, workspace, [*starting.values(), *finished], assessed_next=True)
        return set(starting)

    def _is_free(self, tx: Tx, attempt: Attempt, stored: Stored | None) -> bool:
        if stored is None or stored.status != "running":
            return stored in (None, attempt.found)
        owner = Stamp.of(stored).owner
        return not (owner and is_present(self._workspace.store, tx, int(owner)))
