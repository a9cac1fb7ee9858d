"""Write attempts as they start, go on and end."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace

from pentad.experiments.entries import Claim, Ended, Steps, Write
from pentad.experiments.plan import Attempt
from pentad.experiments.transcript import Transcript
from pentad.model.run import Run, Span

_SECONDS_BETWEEN_STEPS = 0.25  # how long a step can go unwritten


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


class AttemptLog:
    """`keep` must run beside whatever calls the rest."""

    def __init__(self, write: Write, advance: Callable[[int], None]) -> None:
        self._write, self._advance = write, advance
        self._open: dict[str, _Open] = {}
        self._writing: list[tuple[Run, asyncio.Future[set[str]]]] = []  # the ends of attempts
        self._closing = asyncio.Event()
        self.dropped: list[Run] = []  # finished here, but no longer ours to store

    async def claim(self, attempt: Attempt, run: Run) -> bool:
        """Store the run as running. False if another process has run it, or is running it."""
        return attempt.run_id in await self._write([Claim(run, attempt.stamp, attempt.found)])

    def follow(self, attempt: Attempt, transcript: Transcript) -> None:
        self._open.setdefault(attempt.run_id, _Open()).follow(transcript)

    def unfollow(self, attempt: Attempt) -> None:
        self._open[attempt.run_id].transcript = None

    def finish(self, attempt: Attempt, run: Run) -> None:
        """The next attempt need not wait until this one is stored."""
        del self._open[attempt.run_id]
        self._writing.append((run, self._write([Ended(run, attempt.stamp)])))

    def close(self) -> None:
        """`keep` returns once everything finished is stored."""
        self._closing.set()

    async def keep(self) -> None:
        """Write the steps so far, and raise if they or an attempt's end could not be written."""
        while self._writing or not self._closing.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._closing.wait(), _SECONDS_BETWEEN_STEPS)
            news = (Steps(run_id, each.changes()) for run_id, each in self._open.items())
            if steps := [each for each in news if each.changed]:
                await self._write(steps)
            writing, self._writing = self._writing, []
            stored = set().union(*await asyncio.gather(*(written for _, written in writing)))
            self.dropped += (run for run, _ in writing if run.run_id not in stored)
            self._advance(len(writing))
