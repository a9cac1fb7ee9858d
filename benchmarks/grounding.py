"""How the work around the verifier grows with an answer's length and a source's size.

Each figure is the CPU time at eight times the size over the time at one: 8 is in proportion.
The answers have up to 1,000 sentences, and the source up to 1 MB. The first figures leave the
model out; the last two run the whole check with the local model, on an empty cache.
"""

import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks.harness import Measurement, main
from pentad.metrics.grounding.brief import brief_of
from pentad.metrics.grounding.facts import add_citation_facts
from pentad.model.facts import Derived, RunFacts
from pentad.model.run import Run, Source
from pentad.model.settings import Settings
from pentad.verification.cross_examine import examine_run
from pentad.workspace import open_workspace

SETTINGS = Settings()
IN_PROPORTION = 12  # 8, with room for noise


def run_with(sentences: int, source_bytes: int) -> Run:
    output = " ".join(f"Gate {n} opens at noon [d1]." for n in range(sentences))
    source = " ".join(f"Gate {n} opens at noon." for n in range(max(source_bytes // 25, 1)))
    return Run(input="When do the gates open?", output=output, sources=[Source("d1", source)])


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def examined(run: Run) -> None:
    with tempfile.TemporaryDirectory() as folder:
        workspace = open_workspace(db=f"{folder}/pentad.db", verifier="local")
        asyncio.run(examine_run(workspace, run))
        workspace.store.close()


def growth(name: str, work: Callable[[Run], object], small: Run, large: Run) -> Measurement:
    work(run_with(1, 25))  # loads the model and fills the caches of imports
    ratio = cpu_seconds(partial(work, large)) / cpu_seconds(partial(work, small))
    return Measurement(name, ratio, "times", at_most=IN_PROPORTION)


def measure(scale: float) -> Iterator[Measurement]:
    plain, derived = Run(output="The gate opens at noon. " * 20), Derived(RunFacts())
    facts = cpu_seconds(partial(add_citation_facts, plain, SETTINGS, derived), 10_000)
    yield Measurement("Citation facts of a run that cites nothing", facts * 1e6, "µs")

    sentences, size = max(int(125 * scale), 1), int(125_000 * scale)
    short, long = run_with(sentences, 25), run_with(8 * sentences, 25)
    yield growth(
        "Splitting 8 times the sentences", partial(brief_of, settings=SETTINGS), short, long
    )
    yield growth("Checking 8 times the sentences", examined, short, long)
    yield growth(
        "Checking against 8 times the source", examined, run_with(8, size), run_with(8, 8 * size)
    )


if __name__ == "__main__":
    main(measure)
