"""The local verifier and grader on real answers, through `pentad eval`, with default settings.

A sentence is unsupported if a label's mark overlaps it, and rejected if a rejected claim does. One
that pentad takes for no claim counts as accepted. RAGTruth, EVOUNA and the sets of `claims/test`
were labelled by people; the chat answers are model-written and model-labelled. No row here was
trained on. English has one cut, which is set on these RAGTruth rows to give people's overall rate.
All other cuts are set on `training/written/held-out`, so their figures are from rows that chose
nothing. `--write` sets the cuts and stores the rates in the package; run it until they stand still.
`--verifier` measures another model.
"""

import argparse
import hashlib
import json
import math
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.harness import Measurement, main, released_source
from benchmarks.real_answers import Answer, Row, chat, evaluated, pentad, ragtruth, written
from pentad.judges.entailment.calibration import CALIBRATION_FILE, Cuts, ModelCalibration, shipped
from pentad.judges.entailment.models import adapter_of, model_for
from pentad.text.sentences import overlaps
from training.markup import HELD_OUT, graded_answers, is_korean
from training.public_sets import DATA, RAGTRUTH_TASKS, rows

CHAT_TEST = DATA / "chat" / "test"
ENGLISH_SETS = ("wice", "expertqa", "factcheck", "summedits")
KOREAN_FALSE_REJECTIONS = 0.1  # of true claims, at which the cut is set
CONFIDENT_ODDS = 2  # against a claim, from which its rejection is confident


@dataclass(frozen=True)
class Sentences:
    """For each: whether it is true, and the lowest confidence of the claims in it."""

    true: np.ndarray
    confidence: np.ndarray
    surely_rejected: np.ndarray

    @classmethod
    def of(
        cls, answers: list[Answer], verdicts: list[list[Row]], last: bool = False
    ) -> "Sentences":
        found = []
        for answer, claims in zip(answers, verdicts, strict=True):
            for span in list(answer.sentences())[-1 if last else 0 :]:
                its = [
                    claim for claim in claims if overlaps(span, [(claim["start"], claim["end"])])
                ]
                lowest = min((claim["confidence"] for claim in its), default=1.0)
                sure = any(c["confident"] and c["label"] != "supported" for c in its)
                found.append((not overlaps(span, answer.marks), lowest, sure))
        return cls(*map(np.array, zip(*found, strict=True)))

    @property
    def tpr(self) -> float:
        return float((self.confidence[self.true] >= 0.5).mean())

    @property
    def tnr(self) -> float:
        return float((self.confidence[~self.true] < 0.5).mean())

    @property
    def balanced(self) -> float:
        return (self.tpr + self.tnr) / 2

    def margins(self, cuts: Cuts) -> np.ndarray:
        """How far each is above the cut that gave these confidences, in the model's log-odds."""
        clipped = self.confidence.clip(1e-6, 1 - 1e-6)
        return np.log(clipped / (1 - clipped)) / cuts.slope


def read(answers: list[Answer], verifier: str, *, last: bool = False) -> Sentences:
    return Sentences.of(answers, evaluated(answers, verifier)[1], last)


def percent(name: str, share: float, **target: float | None) -> Measurement:
    return Measurement(name, 100 * share, "%", **target)


def on_ragtruth(verifier: str, measured: list[Measurement]) -> tuple[Sentences, float]:
    """Its sentences, and the confidence at which pentad's rate would be people's."""
    answers, verdicts = [], []
    for task in RAGTRUTH_TASKS:
        board, found = evaluated(some := ragtruth(task), verifier)
        figure, people = board["figures"]["claim_verified_rate"], Sentences.of(some, found).true
        name = f"RAGTruth {task}: {figure['value']:.1%} supported, people {people.mean():.1%}; gap"
        gap = 100 * abs(figure["value"] - people.mean())
        measured.append(Measurement(name, gap, "points", at_most=2.5))
        answers, verdicts = answers + some, verdicts + found
    marked = np.array([bool(answer.marks) for answer in answers])
    flagged = np.array([any(c["label"] != "supported" for c in claims) for claims in verdicts])
    f1 = 2 * (marked & flagged).sum() / (marked.sum() + flagged.sum())
    found = Sentences.of(answers, verdicts)
    measured += [
        percent(
            "Answers holding something unsupported: F1",
            f1,
            at_least=80 if "large" in verifier else 77,
        ),
        percent("Clean answers flagged", flagged[~marked].mean(), at_most=17),
        percent("True sentences accepted (TPR)", found.tpr),
        percent("Unsupported sentences rejected (TNR)", found.tnr),
        percent("Rejections that are right", (~found.true[found.confidence < 0.5]).mean()),
        percent("Confident rejections that are right", (~found.true[found.surely_rejected]).mean()),
    ]
    confidences = [claim["confidence"] for claims in verdicts for claim in claims]
    return found, float(np.quantile(confidences, 1 - found.true.mean()))


def graded(cases: list[tuple[Row, bool]], verifier: str) -> tuple[Row, list[Row]]:
    """The board, and each case's stored grade."""
    with tempfile.TemporaryDirectory() as folder:
        file = written(folder, (run for run, _ in cases))
        board = pentad("eval", file, "--verifier", verifier, folder=folder)
        runs = pentad("sql", "SELECT task_id, success, judge_meta FROM runs", folder=folder)
    return board, sorted(runs, key=lambda run: int(run["task_id"]))


def grades(cases: list[tuple[Row, bool]], verifier: str) -> tuple[float, float]:
    """Agreement with the labels, and how far `pass_at_1` is from their rate."""
    board, runs = graded(cases, verifier)
    labels = np.array([right for _, right in cases])
    agreed = labels == [run["success"] for run in runs]
    return float(agreed.mean()), abs(board["figures"]["pass_at_1"]["value"] - labels.mean())


def models_grades(cases: list[tuple[Row, bool]], verifier: str) -> Sentences:
    """The labels of the answers that the model graded, and its confidence in each."""
    _, runs = graded(cases, verifier)
    found = [
        (right, grade["confidence"], False)
        for run, (_, right) in zip(runs, cases, strict=True)
        for grade in (run["judge_meta"] or {}).get("grades", {}).values()
    ]
    return Sentences(*map(np.array, zip(*found, strict=True)))


def chat_grades(korean: bool, folder: Path = CHAT_TEST) -> list[tuple[Row, bool]]:
    return [
        ({"input": question, "output": answer, "expected": reference}, right)
        for question, answer, reference, right in graded_answers(folder)
        if is_korean(question) == korean
    ]


def on_pairs(name: str, verifier: str) -> float:
    file = f"claims/test/{name}.jsonl"
    with tempfile.TemporaryDirectory() as folder:
        found = pentad("verify", DATA / file, "--verifier", verifier, folder=folder)
    true = np.array([row["supported"] for row in rows(file)])
    return Sentences(true, np.array([row["confidence"] for row in found]), ~true).balanced


def fitted_slope(found: Sentences, margins: np.ndarray) -> float:
    """The one under which the labels are most likely, with 0.5 at the cut."""
    checked = found.confidence < 1
    signed = np.where(found.true, margins, -margins)[checked]
    return min(np.arange(0.2, 2, 0.05), key=lambda slope: np.logaddexp(0, -slope * signed).sum())


def best_shift(found: Sentences, cuts: Cuts) -> float:
    """The middle of the cuts that come within a point of the best balanced accuracy."""
    margins, shifts = found.margins(cuts), np.arange(-3, 3, 0.05)
    skill = [(margins[found.true] >= s).mean() + (margins[~found.true] < s).mean() for s in shifts]
    return float(np.median(shifts[skill >= np.max(skill) - 0.02]))


def calibrate(verifier: str, language: str, measured: list[Measurement]) -> ModelCalibration:
    old = shipped()[model_for(verifier, language) or "", language]
    korean, name = language == "ko", {"en": "English", "ko": "Korean"}[language]
    hard = read(chat(CHAT_TEST, "test-*", korean=korean), verifier)
    if korean:
        real = read(chat(HELD_OUT, "ko-*"), verifier)
        at_cut = float(np.quantile(real.confidence[real.true], KOREAN_FALSE_REJECTIONS))
        agreement, _ = grades(cases := chat_grades(korean), verifier)
        pairs = percent("`claims/test`, Korean", on_pairs("klue", verifier), at_least=91.3)
        described = "sentences of Korean chat answers, model-labelled", "model-labelled answers"
    else:
        real, at_cut = on_ragtruth(verifier, measured)
        cases = [(run, run["metadata"]["right"]) for run in rows("evouna/test/answers.jsonl")]
        agreement, gap = grades(cases, verifier)
        measured.append(
            Measurement("EVOUNA: `pass_at_1` from people's", 100 * gap, "points", at_most=2)
        )
        measured.append(
            percent("English chat grading: agreement", grades(chat_grades(False), verifier)[0])
        )
        each = {each: on_pairs(each, verifier) for each in ENGLISH_SETS}
        measured += [percent(f"`claims/test`, {each}", value) for each, value in each.items()]
        pairs = percent("`claims/test`, English mean", np.mean([*each.values()]), at_least=73.2)
        described = "sentences of real answers that people labelled", "answers that people graded"
    finals = read(chat(CHAT_TEST, "final-*", korean=korean), verifier, last=True)
    fitting = read(chat(HELD_OUT, "final-*", korean=korean), verifier, last=True)
    grading = models_grades(chat_grades(korean, HELD_OUT), verifier)
    hops = read(chat(HELD_OUT, "hops-*", korean=korean), verifier)
    measured += [
        pairs,
        percent(f"{name} grading: agreement", agreement, at_least=None if korean else 94),
        percent(
            f"{name} chat claims: balanced accuracy", hard.balanced, at_least=75 if korean else None
        ),
        percent(f"{name} chat claims: TPR", hard.tpr),
        percent(f"{name} chat claims: TNR", hard.tnr),
        percent(f"{name} two-hop claims: balanced accuracy", hops.balanced),
        percent(f"{name} bare final answers: balanced accuracy", finals.balanced, at_least=75),
    ]
    shift = math.log(at_cut / (1 - at_cut)) / old.cuts.slope
    slope = round(fitted_slope(real, real.margins(old.cuts) - shift), 2)
    cuts = Cuts(
        claim=round(old.cuts.claim + shift, 2),
        short_answer=round(old.cuts.short_answer + best_shift(fitting, old.cuts), 2),
        grade=round(old.cuts.grade + best_shift(grading, Cuts()), 2),
        slope=slope,
        doubt=round(math.log(CONFIDENT_ODDS) / slope, 2),
    )
    told = hard if korean else real  # the Korean cut was set on the others
    adapter = adapter_of(old.model)
    assert adapter is not None
    return replace(
        old,
        adapter=hashlib.sha256(adapter.read_bytes()).hexdigest()[:12],
        cuts=cuts,
        measured_on=f"{len(told.true):,} {described[0]}",
        tpr=round(told.tpr, 3),
        tnr=round(told.tnr, 3),
        true_confidently_rejected=round(float(told.surely_rejected[told.true].mean()), 3),
        short_answers=round(min(finals.balanced, fitting.balanced), 3),
        grading_agreement=round(agreement, 3),
        grading_measured_on=f"{len(cases):,} {described[1]}",
    )


def beside_released(name: str, answers: list[Answer], verifier: str) -> Iterator[Measurement]:
    """By whole answers, as 0.1.0 does not say where a claim is."""
    clean = np.array([not answer.marks for answer in answers])

    def balanced(verdicts: list[list[Row]]) -> float:
        passed = np.array([all(c["label"] == "supported" for c in each) for each in verdicts])
        return float(passed[clean].mean() + (~passed[~clean]).mean()) / 2

    old = balanced(evaluated(answers, "local", released_source())[1])
    new = balanced(evaluated(answers, verifier)[1])
    what = f"{name} chat answers: balanced accuracy, and 0.1.0's"
    yield percent(what, new, at_least=round(100 * old, 1))


def measure(
    scale: float, verifier: str = "local", languages: str = "en,ko", write: bool = False
) -> Iterator[Measurement]:
    for language in languages.split(","):
        measured: list[Measurement] = []
        calibration = calibrate(verifier, language, measured)
        yield from measured
        if write:
            shipped.cache_clear()
            entries = shipped() | {(calibration.model, language): calibration}
            CALIBRATION_FILE.write_text(
                json.dumps([*map(asdict, entries.values())], indent=2) + "\n"
            )
    for code, name in (("de", "German"), ("es", "Spanish")) if "ko" in languages else ():
        yield from beside_released(name, chat(HELD_OUT, f"{code}-*"), verifier)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--verifier", default="local")
    parser.add_argument("--languages", default="en,ko")
    parser.add_argument("--write", action="store_true")
    options, sys.argv[1:] = parser.parse_known_args()
    main(partial(measure, **vars(options)))
