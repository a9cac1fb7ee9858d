"""Fits the local verifier's calibrations, and scores them on claims that people labelled.

Each claim goes through the product's own evidence selection and model. A logistic regression then
weighs the model's log-odds and the checks on wording. English is fitted on three sets and scored
on the fourth, in turn; Korean in five folds, with rows that share a source in one fold. Every
figure is from those held-out scores. The shipped weights are a last fit on all rows.

    python -m benchmarks.verifier_accuracy [--all-models] [--write]

`--write` stores the calibrations in the package; without it, they are compared with those stored.
A first run takes about 6 minutes of one core, or 30 with `--all-models`. The models' outputs are
then kept in .pentad/, keyed by model and input, and a rerun takes seconds.
"""

import argparse
import json
import sqlite3
import sys
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from benchmarks.harness import ROOT, SHARED, Measurement, main
from pentad.judges.entailment.calibration import CALIBRATION_FILE, Calibration, calibration_of
from pentad.judges.entailment.classifier import load_classifier
from pentad.judges.entailment.deberta import GRAPH_VERSION, Array
from pentad.judges.entailment.examine import Reading, examine
from pentad.judges.entailment.local import core_count
from pentad.judges.entailment.models import (
    ENGLISH,
    ENGLISH_LARGE,
    MULTILINGUAL,
    REVISIONS,
    default_model,
)
from pentad.model.progress import Progress
from pentad.model.support import Pair

SETS = {"en": ("wice", "expertqa", "factcheck", "summedits"), "ko": ("klue",)}
SIGNALS = {
    "en": ("entailment", "direct_rejection", "absent_facts", "scattered"),
    "ko": ("entailment",),
}
TARGETS = {"en": 70, "ko": 90}
DEFAULTS = [(ENGLISH, "en"), (MULTILINGUAL, "ko")]
OPTIONS = [(ENGLISH_LARGE, "en"), (MULTILINGUAL, "en")]
READINGS = ROOT / ".pentad" / "verifier-readings.db"
RIDGE = 3.0


@dataclass(frozen=True)
class Row:
    set: str
    pair: Pair
    supported: bool


def labelled_rows(language: str, limit: int | None = None) -> list[Row]:
    """The first `limit` rows of each set, which are a fair sample of it."""
    rows = []
    for name in SETS[language]:
        lines = (SHARED / "data" / "claims" / f"{name}.jsonl").read_bytes().splitlines()
        for row in map(json.loads, lines[:limit]):
            rows.append(Row(name, Pair(row["claim"], tuple(row["sources"])), row["supported"]))
    return rows


def cached_reading(model: str, language: str, evidence: str, claim: str) -> Reading | None:
    key = (f"{model}@{REVISIONS[model]}#{GRAPH_VERSION}", evidence, claim)
    with closing(sqlite3.connect(READINGS, timeout=60)) as cache, cache:
        query = "SELECT reading FROM readings WHERE (model, evidence, claim) = (?, ?, ?)"
        if stored := cache.execute(query, key).fetchone():
            return Reading(*json.loads(stored[0]))
        if reading := load_classifier(model, Progress()).read(evidence, claim):
            cache.execute("REPLACE INTO readings VALUES (?, ?, ?, ?)", (*key, json.dumps(reading)))
        return reading


def read_rows(model: str, rows: list[Row]) -> list[dict[str, float]]:
    READINGS.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(READINGS)) as cache:
        cache.execute(
            "CREATE TABLE IF NOT EXISTS readings"
            " (model, evidence, claim, reading, PRIMARY KEY (model, evidence, claim))"
        )

    def signals(row: Row) -> dict[str, float]:
        (whole_claim,) = examine(row.pair, partial(cached_reading, model))
        return whole_claim.signals

    with ThreadPoolExecutor(core_count()) as cores:
        return list(cores.map(signals, rows))


def fit(x: Array, truth: Array) -> tuple[Array, float]:
    """Ridge logistic regression by Newton's method, with both classes weighing the same."""
    mean, spread = x.mean(axis=0), x.std(axis=0) + 1e-9
    design = np.column_stack([(x - mean) / spread, np.ones(len(x))])
    balance = 0.5 / np.where(truth, truth.mean(), 1 - truth.mean())
    penalty = np.diag([RIDGE] * x.shape[1] + [0.0])
    w = np.zeros(design.shape[1])
    for _ in range(25):
        p = 1 / (1 + np.exp(-design @ w))
        curvature = (design.T * (balance * p * (1 - p))) @ design + penalty
        w -= np.linalg.solve(curvature, design.T @ (balance * (p - truth)) + penalty @ w)
    return w[:-1] / spread, float(w[-1] - w[:-1] @ (mean / spread))


def held_out(x: Array, truth: Array, folds: Array) -> Array:
    """Each row's confidence, from weights fitted without its fold."""
    log_odds = np.zeros(len(x))
    for fold in np.unique(folds):
        weights, bias = fit(x[folds != fold], truth[folds != fold])
        log_odds[folds == fold] = x[folds == fold] @ weights + bias
    return 1 / (1 + np.exp(-log_odds))


def balanced_accuracy(accepted: Array, truth: Array) -> float:
    return 50 * float(accepted[truth].mean() + (~accepted[~truth]).mean())


def mean_over_sets(accepted: Array, truth: Array, sets: Array) -> float:
    each = [balanced_accuracy(accepted[sets == s], truth[sets == s]) for s in np.unique(sets)]
    return float(np.mean(each))


def area_under_roc(confidence: Array, truth: Array) -> float:
    ahead = np.sign(confidence[truth][:, None] - confidence[~truth])
    return 50 * float(ahead.mean() + 1)


def margin(accepted: Array, truth: Array, sets: Array, sources: Array) -> float:
    """Half the 95% interval of the mean, resampling sources, since rows of one are alike."""
    random, means = np.random.default_rng(0), []
    groups = [
        [np.flatnonzero((sets == name) & (sources == s)) for s in np.unique(sources[sets == name])]
        for name in np.unique(sets)
    ]
    for _ in range(500):
        drawn = [of[i] for of in groups for i in random.integers(len(of), size=len(of))]
        at = np.concatenate(drawn)
        means.append(mean_over_sets(accepted[at], truth[at], sets[at]))
    return 1.96 * float(np.std(means))


def calibrate(
    model: str, language: str, limit: int | None
) -> tuple[Calibration, list[Measurement]]:
    rows = labelled_rows(language, limit)
    signals = read_rows(model, rows)
    x = np.array([[found[name] for name in SIGNALS[language]] for found in signals])
    truth, sets = np.array([row.supported for row in rows]), np.array([row.set for row in rows])
    sources = np.array([zlib.crc32("".join(row.pair.sources).encode()) for row in rows])
    confidence = held_out(x, truth, sets if len(SETS[language]) > 1 else sources % 5)
    accepted = confidence >= 0.5

    weights, bias = fit(x, truth)
    # One in ten has to hold for the held-out scores and for the weights that ship.
    both = (confidence, 1 / (1 + np.exp(-(x @ weights + bias))))
    tenth = min(np.sort(scores[truth])[truth.sum() // 10] for scores in both)
    confident_below = min(float(np.floor(tenth * 1000) / 1000), 0.5)
    calibration = Calibration(
        model=model,
        language=language,
        n=len(rows),
        tpr=round(float(accepted[truth].mean()), 3),
        tnr=round(float((~accepted[~truth]).mean()), 3),
        confident_below=confident_below,
        true_confidently_rejected=round(float((confidence[truth] < confident_below).mean()), 3),
        false_confidently_rejected=round(float((confidence[~truth] < confident_below).mean()), 3),
        bias=round(bias, 3),
        weights=dict(zip(SIGNALS[language], weights.round(3).tolist(), strict=True)),
    )

    target = TARGETS[language] if model == default_model(language) else None
    label = f"{model.partition('/')[2]}, {language}"
    mean = mean_over_sets(accepted, truth, sets)
    model_alone = np.array([found["entailment"] >= 0 for found in signals])
    figures = {
        "margin of that, at 95%": margin(accepted, truth, sets, sources),
        "balanced accuracy of the model alone": mean_over_sets(model_alone, truth, sets),
        "TPR": 100 * calibration.tpr,
        "TNR": 100 * calibration.tnr,
        "true claims confidently rejected": 100 * calibration.true_confidently_rejected,
        "false claims confidently rejected": 100 * calibration.false_confidently_rejected,
    }
    for name in SETS[language]:
        at = sets == name
        figures[f"{name} balanced accuracy"] = balanced_accuracy(accepted[at], truth[at])
        figures[f"{name} AUC"] = area_under_roc(confidence[at], truth[at])
    return calibration, [
        Measurement(f"{label}: mean balanced accuracy", mean, "%", at_least=target),
        *(Measurement(f"{label}: {name}", value, "%") for name, value in figures.items()),
    ]


def measure(scale: float, all_models: bool = False, write: bool = False) -> Iterator[Measurement]:
    limit = max(round(240 * scale), 20) if scale < 1 and not write else None
    stored = {(c["model"], c["language"]): c for c in json.loads(CALIBRATION_FILE.read_bytes())}
    for model, language in DEFAULTS + OPTIONS if all_models else DEFAULTS:
        calibration, measurements = calibrate(model, language, limit)
        yield from measurements
        stored[model, language] = asdict(calibration)
        shipped = None if write or limit else calibration_of(f"local:{model}", language)
        if shipped:
            # int8 rounds a little differently from one kind of processor to another.
            gap = max(abs(shipped.tpr - calibration.tpr), abs(shipped.tnr - calibration.tnr))
            name = f"{model.partition('/')[2]}, {language}: shipped TPR and TNR differ by"
            yield Measurement(name, 100 * gap, "points", at_most=1)
    if write:
        CALIBRATION_FILE.write_text(json.dumps(list(stored.values()), indent=2) + "\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--all-models", action="store_true")
    parser.add_argument("--write", action="store_true")
    options, sys.argv[1:] = parser.parse_known_args()
    main(partial(measure, **vars(options)))
