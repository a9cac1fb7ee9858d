"""`run --server`: the agent runs here, and the server plans, gates, grades and keeps."""

import asyncio
import secrets
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from pentad.board.build import Board
from pentad.cli.place import OnServer
from pentad.experiments.entries import Claim, Ended, Entry, Steps, Write
from pentad.experiments.experiment import Experiment, Terms
from pentad.experiments.owners import LEASE_SECONDS
from pentad.experiments.plan import Attempt, setup_of
from pentad.experiments.runner import run_at
from pentad.experiments.site import Ruling
from pentad.model.errors import InputError, PentadError
from pentad.model.progress import Progress
from pentad.model.run import Located
from pentad.server.commands import experiments as commands
from pentad.tasks.datasets import names_a_file

_REQUESTS_AT_ONCE = 8


def run_on_server(
    place: OnServer, experiment: Experiment, tasks: str, columns: Mapping[str, str]
) -> Board:
    listed = place.tasks_in(Path(tasks), columns) if names_a_file(tasks) else tasks
    site = _OnServer(place, experiment, listed)
    asyncio.run(run_at(site, experiment))
    return place.remote.assessed_board(*site.assessment)


class _OnServer:
    def __init__(self, place: OnServer, experiment: Experiment, tasks: str | list[Located]) -> None:
        self._place, self._tasks, self._owner = place, tasks, secrets.token_hex(16)
        collection = place.remote.collection(experiment.collection)
        given = vars(Terms.among(vars(experiment), collection=None))
        self._asked = commands.Asked(**given, named=collection)
        self._awaited: list[str] = []
        self.settings = place.remote.settings
        self.progress: Progress = place.progress
        self.assessment = ("", "")  # the batch's id and its job's key, once it has ended

    def open_gate(self, experiment: Experiment) -> tuple[str, Ruling]:
        do, asked, gate = (
            self._place.do,
            self._asked,
            self._place.remote.collection(experiment.gate),
        )
        name = do(commands.name_gate, asked=asked, gate=gate)
        return name, lambda run: asyncio.to_thread(
            lambda: do(commands.rule_on_attempt, asked=asked, gate=gate, run=run)
        )

    def begin(self, experiment: Experiment, gate: str) -> tuple[list[Attempt], int]:
        setup = setup_of(experiment, gate)
        begun = self._place.do(
            commands.begin_attempts, asked=self._asked, tasks=self._tasks, setup=setup
        )
        self._awaited = begun.awaited
        self.settings = replace(
            self.settings, prices=begun.prices, critic=begun.critic, search=begun.search
        )
        return [Attempt(begun.tasks[due[0]], *due[1:]) for due in begun.due], begun.done

    @contextmanager
    def writing(self, terms: Terms) -> Iterator[Write]:
        """Each request waits for a server that is away, and no attempt starts meanwhile."""
        ending, loop = threading.Event(), asyncio.get_running_loop()
        keeper = threading.Thread(target=self._stay_present, args=(ending,), daemon=True)
        keeper.start()
        try:
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                yield lambda entries: loop.run_in_executor(pool, self._save, entries)
        finally:
            ending.set()
            keeper.join(LEASE_SECONDS / 5)

    def _stay_present(self, ending: threading.Event) -> None:
        leaving = False
        while not leaving:
            leaving = ending.wait(LEASE_SECONDS / 5)
            with suppress(PentadError, RuntimeError):  # a write will say what is wrong
                self._place.do(commands.stay_present, owner=self._owner, leaving=leaving)

    def _save(self, entries: Sequence[Entry]) -> set[str]:
        steps = [commands.sent_steps(each) for each in entries if isinstance(each, Steps)]
        # Steps are for those who watch. They come again, whole, with their attempt's end.
        with suppress(*[InputError] * (len(steps) == len(entries))):
            return self._place.do(
                commands.save_attempts,
                asked=self._asked,
                owner=self._owner,
                claims=[each for each in entries if isinstance(each, Claim)],
                steps=steps,
                ended=[(each.run, each.stamp) for each in entries if isinstance(each, Ended)],
            )
        return set()

    def end(self, terms: Terms) -> None:
        self.assessment = self._place.do(
            commands.end_attempts, asked=self._asked, awaited=self._awaited
        )
