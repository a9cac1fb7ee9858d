"""How a model's reading becomes a verdict, and how often that verdict is right on real answers.

calibration.json is written by `python -m benchmarks.verifier_accuracy --write`.
"""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pentad.judges.entailment.models import MULTILINGUAL, model_for

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")
_METHOD = 2  # raise it when verdicts change in a way that the calibration file does not show


@dataclass(frozen=True, kw_only=True)
class Cuts:
    """In a model's own log-odds."""

    claim: float = 0.0  # a claim is supported from here up
    short_answer: float = 0.0
    grade: float = 0.0  # an answer gives its reference from here up
    slope: float = 1.0  # makes a distance from the cut into the log-odds of being supported
    doubt: float = 3.9  # a rejection this far under its cut is confident


@dataclass(frozen=True, kw_only=True)
class ModelCalibration:
    """One model in one language."""

    model: str
    language: str
    adapter: str  # the start of its SHA-256
    cuts: Cuts
    measured_on: str
    tpr: float
    tnr: float
    true_confidently_rejected: float  # share of the true claims
    short_answers: float  # balanced accuracy on bare final answers
    grading_agreement: float
    grading_measured_on: str


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def calibration_of(verifier_name: str, language: str) -> ModelCalibration | None:
    """None for a verifier or a language that was not measured, or for another version's name."""
    setting, _, version = verifier_name.partition("@")
    model = model_for(setting, language)
    return shipped().get((model, language)) if model and version in ("", method_version()) else None


def cuts_of(model: str, language: str) -> Cuts:
    """A language that was not measured borrows Korean's, or else English's."""
    nearest = "ko" if model == MULTILINGUAL else "en"
    found = shipped().get((model, language)) or shipped().get((model, nearest))
    return found.cuts if found else Cuts()


@cache
def method_version() -> str:
    deciding = [(key, entry.adapter, entry.cuts) for key, entry in sorted(shipped().items())]
    return hashlib.sha256(repr((_METHOD, deciding)).encode()).hexdigest()[:6]


@cache
def shipped() -> dict[tuple[str, str], ModelCalibration]:
    entries = json.loads(CALIBRATION_FILE.read_bytes())
    calibrations = [
        ModelCalibration(**entry | {"cuts": Cuts(**entry["cuts"])}) for entry in entries
    ]
    return {(entry.model, entry.language): entry for entry in calibrations}
