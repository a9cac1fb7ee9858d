"""How many runs one import may hold, and how large each may be."""

from collections.abc import Iterable, Iterator

import orjson

from pentad.model.errors import TooLargeError
from pentad.model.run import Located
from pentad.model.settings import Limits
from pentad.text.masking import storable

# No more than each takes as JSON, with the names of its fields.
_LEAST_BYTES = {
    "spans": 500,
    "sources": 40,
    "turns": 90,
    "claims": 40,
    "tools_called": 80,
    "expected_tools": 80,
}


def within_limits(located: Iterable[Located], limits: Limits) -> Iterator[Located]:
    """Each with its size."""
    for position, item in enumerate(located, start=1):
        item.size = _checked_size(item, position, limits)
        yield item


def _checked_size(item: Located, position: int, limits: Limits) -> int:
    if position > limits.runs:
        raise TooLargeError(
            f"{item.where}: that is over the limit of {limits.runs:,} runs. Split them between "
            "batches, or raise limits.runs in pentad.toml."
        )
    run = item.run
    size = sum(len(getattr(run, name) or ()) * each for name, each in _LEAST_BYTES.items())
    if size <= limits.run_bytes:
        try:
            size = len(orjson.dumps(run))
        except TypeError:
            size = len(orjson.dumps(storable(run)))
    if size > limits.run_bytes:
        raise TooLargeError(
            f"{item.where}: the run is over the limit of {limits.run_bytes:,} bytes. Shorten its "
            "longest texts or lists, or raise limits.run_bytes in pentad.toml."
        )
    return size
