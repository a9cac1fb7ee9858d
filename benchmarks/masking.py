"""What masking changes, what it catches, and how quick it is, with the default settings.

The real text is every row of the shared RAGTruth, EVOUNA and claim sets. A row counts as changed
if any text in it is, a NUL aside; each is printed, to be read. The secrets and their look-alikes
are model-written (`secret_samples.py`), and their random parts are drawn 20 times. A secret is
caught if it is gone from its text. "Unseen" lines were written after the rules, and no rule was
made for them, so theirs is the figure to expect. Speed is by CPU time.
"""

import json
import lzma
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

from benchmarks import secret_samples as written
from benchmarks.harness import SHARED, Measurement, main
from pentad.text.masking import mask, mask_value, masked_json, masking_by, storable
from pentad.text.masking.first_release import FirstRelease

DRAWS = 20


def real_rows() -> Iterator[Any]:
    for name in ("ragtruth", "evouna", "claims"):
        for path in sorted((SHARED / "data" / name).rglob("*.jsonl*")):
            with (lzma.open if path.suffix == ".xz" else open)(path, "rt") as lines:
                yield from map(json.loads, lines)


def _caught(lines: str) -> float:
    drawn = [sample for seed in range(DRAWS) for sample in written.samples(lines, seed)]
    gone = [secret not in mask(text) for text, secrets in drawn for secret in secrets]
    return 100 * sum(gone) / len(gone)


def _changed(lines: str) -> int:
    return sum(mask(text) != text for text, _ in written.samples(lines))


def _megabytes_a_second(rows: list[Any]) -> float:
    start = time.process_time()
    size = sum(len(masked_json(row)) for row in rows)
    return size / 1e6 / (time.process_time() - start)


def _in_first_release(work: Callable[..., float], *arguments: Any) -> float:
    with masking_by(FirstRelease()):
        return work(*arguments)


def measure(scale: float) -> Iterator[Measurement]:
    rows = list(real_rows())
    changed = [row for row in rows if mask_value(row) != storable(row)]
    for row in changed:
        print(mask_value(row), file=sys.stderr)
    yield Measurement(f"Changed, of {len(rows):,} real rows", len(changed), "rows", at_most=0)
    for name, secrets, ordinary in (
        ("that the rules were made for", written.SECRETS, written.ORDINARY),
        ("unseen", written.UNSEEN_SECRETS, written.UNSEEN_ORDINARY),
    ):
        count = sum(len(sample.secrets) for sample in written.samples(secrets))
        yield Measurement(f"Caught, of {count} secrets {name}", _caught(secrets), "%")
        yield Measurement("The same, by 0.1.0", _in_first_release(_caught, secrets), "%")
        count = len(written.samples(ordinary))
        yield Measurement(f"Changed, of {count} look-alikes {name}", _changed(ordinary), "lines")
        yield Measurement("The same, by 0.1.0", _in_first_release(_changed, ordinary), "lines")
    yield Measurement("Masking the real rows", _megabytes_a_second(rows), "MB/s")
    earlier = _in_first_release(_megabytes_a_second, rows)
    yield Measurement("The same, by 0.1.0's rules", earlier, "MB/s")
    leaky = [row | {"output": "The password is hunter2024."} for row in rows[:: len(rows) // 1000]]
    yield Measurement("With a password in every row", _megabytes_a_second(leaky), "MB/s")


if __name__ == "__main__":
    main(measure)
