"""A day's traces summed up, in a form that adds up over days. It is made from the figures' own
formulas, and so a new figure needs nothing here.
"""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from pentad.board.causes import MOST_RUN_IDS, blamed_in
from pentad.board.findings import signs_in
from pentad.board.metric_scores import MetricScores
from pentad.board.sample import Sample, Sums, tenths
from pentad.board.totals import ENTAILMENT
from pentad.figures.figure import GRADED_ANSWER, PERCENTILES, Figure, all_figures
from pentad.figures.runs import Runs
from pentad.figures.terms import ALWAYS, Predicate, fact
from pentad.model.facts import FACT_TYPES
from pentad.stats.histogram import Bins, binned
from pentad.stats.intervals import Floats, Indices
from pentad.stats.sampling import drawn, lots
from pentad.stats.shift import DAY
from pentad.store.engine.database import Tx
from pentad.store.rollups.block import Block, Columns, taken
from pentad.store.rollups.hours import USES
from pentad.store.runs.bulk import values_by_pk
from pentad.store.runs.lookups import marks_of
from pentad.store.runs.uses import UseTotals
from pentad.text.compression import compressed

CELL_SECONDS = 900
MOST_THREADS = 8000  # of a day, whose sums are kept to see how they go on in other days
SAMPLE_RUNS = 2000
_CELLS = DAY // CELL_SECONDS
_SAMPLED = ("run_pk", "listed_at", "thread", "success", "cost_usd", "total_tokens", "total_turns")
_ASKED_BY_BOARDS = (
    *(GRADED_ANSWER, fact.success.known, fact.errored.is_true, fact.graded_by_model.is_true),
    *(fact.total_tokens.known, fact.cost_usd.known),
)


@dataclass
class Column:
    """A figure, or a metric's scores or passes. For a percentile, a run's value is whether it is
    within the day's own.
    """

    n: int
    threads: int
    alone: int  # runs that count, and are in no thread
    products: Floats  # of the threads' totals and sizes: tt, ts and ss
    run_products: Floats  # likewise, of single runs
    cells: Floats  # counts, totals and sizes, by quarter of an hour
    least: float
    most: float
    bins: Bins | None = None  # of a percentile's values, and their counts
    kept: bytes = b""  # the counts, totals and sizes of the kept threads, as compressed float32


@dataclass
class Tally:
    day: int  # since 1970
    n_runs: int = 0
    # By a figure's name, or by "values" or "passes" and a way of scoring.
    columns: dict[str, Column] = field(default_factory=dict)
    kept_threads: Indices = field(default_factory=lambda: np.empty(0, np.int64))
    chances: Floats = field(default_factory=lambda: np.empty(0))  # that each of those was kept
    results: dict[str, Sums] = field(default_factory=dict)  # by way of scoring
    tenths: dict[str, Indices] = field(default_factory=dict)  # likewise, and of `ENTAILMENT`
    counts: dict[str, int] = field(default_factory=dict)  # by condition
    signs: Sums = field(default_factory=dict)
    behind: Columns = field(default_factory=dict)  # by check, the keys of the latest runs
    blamed: Columns = field(default_factory=dict)
    uses: UseTotals = field(default_factory=UseTotals)
    verifiers: list[tuple[str | None, str | None, int]] = field(default_factory=list)
    marks: dict[str, int] = field(default_factory=dict)
    sample: Columns = field(default_factory=dict)

    def packed(self) -> bytes:
        return msgspec.msgpack.encode(self, enc_hook=lambda a: (a.dtype.str, a.shape, a.tobytes()))


def _array(_: type, packed: Any) -> NDArray[Any]:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape)


unpacked_tally = msgspec.msgpack.Decoder(Tally, dec_hook=_array).decode


def runs_of(columns: Columns) -> Runs:
    """A block's. They have no ids, and their keys stand in."""
    pks, ids = columns["run_pk"], columns["thread"]
    threads, in_thread = np.empty(len(pks), np.intp), ids != 0
    distinct, threads[in_thread] = np.unique(ids[in_thread], return_inverse=True)
    threads[~in_thread] = len(distinct) + np.arange(len(pks) - np.count_nonzero(in_thread))
    facts = {name: column for name, column in columns.items() if name in FACT_TYPES}
    extra = {"run_pk": pks, "listed_at": columns["listed_at"], "thread_ids": distinct}
    return Runs(facts, pks, np.arange(len(pks)), pks, extra, threads)


@cache
def unguarded_figures() -> dict[str, Figure]:
    """Whether a figure applies is decided by all the days together."""
    return {
        name: replace(each, formula=replace(each.formula, if_any=ALWAYS, if_none=None))
        for name, each in all_figures().items()
    }


@cache
def _conditions() -> dict[str, Predicate]:
    """All that a board counts runs by."""
    asked = list(_ASKED_BY_BOARDS)

    def noted(condition: Predicate) -> int:
        asked.append(condition)
        return 1

    for figure in all_figures().values():
        asked += [figure.formula.if_any, *[c for c in [figure.formula.if_none] if c is not None]]
        if figure.remark:
            figure.remark(noted)
    return {condition.name: condition for condition in asked}


def tally_of(tx: Tx, day: int, block: Block) -> Tally:
    if not len(block):
        return Tally(day)
    runs = runs_of(block.runs)
    pks, signs = runs.extra["run_pk"], signs_in(runs)
    measured = [each for each in unguarded_figures().values() if runs.count(each.counted)]
    found = _with_columns(Tally(day), runs, block, measured)
    found.tenths[ENTAILMENT] = tenths(runs[ENTAILMENT])
    marked, n_marked = _examples(pks, block.runs["marks"], block.runs["marks"] != 0)
    checked, n_claims = _examples(pks, block.runs["verifier"], runs["n_claims"])
    verifiers = (values_by_pk(tx, checked, name) for name in ("verifier", "language"))
    marks = Counter[str]()
    for listed, n in zip(marks_of(tx, marked.tolist()), n_marked, strict=True):
        marks[listed] += n
    sampled = {name: block.runs[name] for name in _SAMPLED if name in block.runs}
    return replace(
        found,
        n_runs=len(runs),
        counts={name: runs.count(condition) for name, condition in _conditions().items()},
        signs=signs.sums,
        behind={code: some[-MOST_RUN_IDS:] for code, some in signs.behind.items()},
        blamed=blamed_in(runs),
        uses=UseTotals.of(block.parts[USES], pks) if USES in block.parts else UseTotals(),
        verifiers=list(zip(*verifiers, n_claims, strict=True)),
        marks=marks,
        sample=taken(sampled, drawn(pks, SAMPLE_RUNS)),
    )


def tally_of_scores(day: int, block: Block) -> Tally:
    """Of scores alone, whose runs another tally counts."""
    return _with_columns(Tally(day), runs_of(block.runs), block, [])


def _examples(pks: Indices, likeness: Indices, amounts: NDArray[Any]) -> tuple[Indices, list[int]]:
    """A run of each likeness that has any amount, and the sum of theirs."""
    rows = np.flatnonzero(amounts > 0)
    _, first, numbers = np.unique(likeness[rows], return_index=True, return_inverse=True)
    return pks[rows[first]], [
        round(total) for total in np.bincount(numbers, amounts[rows]).tolist()
    ]


def _with_columns(tally: Tally, runs: Runs, block: Block, figures: list[Figure]) -> Tally:
    every, samples = np.arange(len(runs)), {}
    for figure in figures:
        values, sizes = runs.parts(figure)
        samples[figure.name] = Sample.of(figure.method, values, every, sizes)
    for way, part in block.parts.items():
        if way != USES:
            scores = MetricScores("", "outcome", **part)
            tally.results[way], tally.tenths[way] = scores.results, tenths(scores.values)
            samples[f"values {way}"] = Sample.of("score", scores.values, scores.rows)
            samples[f"passes {way}"] = Sample.of("rate", scores.passes, scores.rows)
    cells, ids = runs.extra["listed_at"] % DAY // CELL_SECONDS, runs.extra["thread_ids"]
    by_thread = {}
    for name, sample in samples.items():
        if len(sample.values):
            tally.columns[name], by_thread[name] = _column(sample, runs, cells)
    if by_thread and len(ids):
        chances = _chances(list(by_thread.values()))
        kept = np.flatnonzero(lots(ids) < chances)
        tally.kept_threads, tally.chances = ids[kept], chances[kept]
        for name, sums in by_thread.items():
            tally.columns[name].kept = compressed(sums[:, kept].astype("<f4").tobytes())
    return tally


def _column(sample: Sample, runs: Runs, cells: Indices) -> tuple[Column, Floats]:
    """With each thread's count, total and size. The sample's `tasks` are its runs' rows."""
    values, sizes, bins = sample.values, sample.sizes, None
    each = values / sizes if sizes.all() else values[sizes > 0] / sizes[sizes > 0]
    if sample.method in PERCENTILES:
        bins, values = binned(values), (values <= (sample.value or 0)).astype(np.float64)
    threads, cells = runs.related[sample.tasks], cells[sample.tasks]

    def summed(numbers: Indices, length: int) -> Floats:
        counts = np.bincount(numbers, None, length)
        by_size = counts if (sizes == 1).all() else np.bincount(numbers, sizes, length)
        return np.array([counts, np.bincount(numbers, values, length), by_size], np.float64)

    n_threads = len(runs.extra["thread_ids"])
    by_thread = summed(threads, n_threads)
    column = Column(
        n=len(values),
        threads=int(np.count_nonzero(by_thread[0, :n_threads])),
        alone=int(np.count_nonzero(by_thread[0, n_threads:])),
        products=_products(*by_thread[1:]),
        run_products=_products(values, sizes),
        cells=summed(cells, _CELLS),
        least=float(each.min(initial=np.inf)),
        most=float(each.max(initial=-np.inf)),
        bins=bins,
    )
    return column, by_thread[:, :n_threads]


def _products(totals: Floats, sizes: Floats) -> Floats:
    pairs = ((totals, totals), (totals, sizes), (sizes, sizes))
    return np.array([np.einsum("i,i", a, b) for a, b in pairs])  # `@` would wake other threads


def _chances(by_thread: list[Floats]) -> Floats:
    """Each thread's goes with the most that it adds to any column's spread, so that the long thread
    and the rare failure are sure to be kept.
    """
    weight = np.zeros(by_thread[0].shape[1])
    if len(weight) <= MOST_THREADS:
        return weight + 1
    for _, totals, sizes in by_thread:
        for part in (sizes, totals - totals.sum() / max(sizes.sum(), 1e-300) * sizes):
            if (whole := (squares := np.square(part)).sum()) > 1e-18 * totals.sum() ** 2:
                np.maximum(weight, squares / whole, out=weight)
    chances = weight * (MOST_THREADS / max(weight.sum(), 1e-300))
    for _ in range(3):  # what a sure thread has beyond 1 goes to the others
        rest = chances < 1
        chances[rest] *= (MOST_THREADS - np.count_nonzero(~rest)) / max(chances[rest].sum(), 1e-300)
    return chances.clip(max=1)
