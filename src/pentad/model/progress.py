"""How long work tells its user what is going on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager


class Progress:
    """Logs notices and draws nothing. The command line has one that draws."""

    def say(self, message: str) -> None:
        logging.getLogger("pentad").warning(message)

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        """Yields a function to call with each number of steps done."""
        yield lambda steps: None
