"""Which task of a batch each arriving run belongs to, given the runs that the batch holds."""

import pickle
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

from pentad.model.run import Located, Run
from pentad.model.settings import MIB
from pentad.tasks.join import task_id_of
from pentad.text.task_ids import is_number, question_in, set_apart

_DERIVED_ID = re.compile(r"[0-9a-f]{12}")


class Placing:
    def __init__(self, stored: Iterable[tuple[str, str | None]]) -> None:
        """`stored` is the task id and the input of each run in the batch."""
        self.apart: list[str] = []  # the ids that were given for a number that was taken
        # Questions are held as hashes, since a batch may not fit in memory.
        self._stored: defaultdict[str, set[int]] = defaultdict(set)
        self._derived: defaultdict[int, list[str]] = defaultdict(list)
        for task_id, text in stored:
            asks = self._stored[task_id]
            if (question := question_in(text)) and hash(question) not in asks:
                asks.add(hash(question))
                if _DERIVED_ID.fullmatch(task_id):
                    self._derived[hash(question)].append(task_id)
        self._arrived: dict[str, int | None] = {}
        self._same_list = 0  # numbers that ask what they did before, less those that do not
        self._corrected: dict[str, str] = {}

    def placed(self, located: Iterable[Located]) -> Iterator[Located]:
        """Each with its `task_id`. Those whose place only the whole file can tell come last."""
        with SpooledTemporaryFile(16 * MIB) as undecided:
            for position, item in enumerate(located, start=1):
                if task_id := self._at_once(item.run, position):
                    item.run.task_id = task_id
                    yield item
                else:
                    pickle.dump(item, undecided, pickle.HIGHEST_PROTOCOL)
            end = undecided.tell()
            undecided.seek(0)
            while undecided.tell() < end:
                item = pickle.load(undecided)
                item.run.task_id = self._at_last(item.run)
                yield item

    def _at_once(self, run: Run, position: int) -> str | None:
        task_id = task_id_of(run, position)
        if run.task_id is None and self._derived and task_id not in self._stored:
            if hash(question_in(run.input)) in self._derived:
                return None
        # Whoever numbers the attempts says that they are of one task, however it was worded.
        elif run.attempt is None and is_number(task_id) and (question := question_in(run.input)):
            before = self._stored.get(task_id)
            if not before:
                return self._numbered(task_id, question)
            if hash(question) not in before:
                if set_apart(task_id, question) in self._stored:
                    return set_apart(task_id, question)
                self._same_list -= 1
                return None
            self._same_list += 1
            self._arrived[task_id] = hash(question)
        self._arrived.setdefault(task_id, None)
        return task_id

    def _at_last(self, run: Run) -> str:
        question = question_in(run.input) or ""
        if run.task_id is not None:  # a question was reworded, or else this is another list
            return self._numbered(run.task_id, question, taken=self._same_list <= 0)
        # Its id comes of its expected answer too. If that was corrected, it is the same task still.
        own = task_id_of(run, 0)
        if own not in self._corrected:
            left = (id_ for id_ in self._derived[hash(question)] if id_ not in self._arrived)
            self._corrected[own] = next(left, own)
            self._arrived[self._corrected[own]] = None
        return self._corrected[own]

    def _numbered(self, number: str, question: str, *, taken: bool = False) -> str:
        if not taken and self._arrived.get(number) in (None, hash(question)):
            self._arrived[number] = hash(question)
            return number
        if (task_id := set_apart(number, question)) not in self._stored:
            self.apart.append(task_id)
        return task_id

    def notice(self) -> str | None:
        if not self.apart:
            return None
        return (
            f"Runs whose number another question has: {len(self.apart):,}. They are tasks of "
            f"their own, such as '{self.apart[0]}'."
        )
