"""How a model's reading becomes a confidence, and how often the resulting verdict is right.

calibration.json is written by `python -m benchmarks.verifier_accuracy --write`.
"""

import hashlib
import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pentad.judges.entailment.models import default_model

CALIBRATION_FILE = Path(__file__).with_name("calibration.json")
_METHOD = 1  # raise it when verdicts change in a way that the calibration file does not show


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """One model in one language. The rates are from rows that the weights were not fitted on."""

    model: str
    language: str
    n: int
    tpr: float
    tnr: float
    confident_below: float  # a rejection is confident under this confidence
    true_confidently_rejected: float  # share of the true claims; at most 0.1
    false_confidently_rejected: float  # share of the false claims
    bias: float
    weights: Mapping[str, float]

    def confidence(self, signals: Mapping[str, float]) -> float:
        return probability(self.bias + sum(w * signals[name] for name, w in self.weights.items()))


def probability(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def calibration_of(verifier_name: str, language: str) -> Calibration | None:
    """None for a verifier or a language that was not measured, or for another version's name."""
    setting, _, version = verifier_name.partition("@")
    kind, _, model = setting.partition(":")
    if kind != "local" or version not in ("", method_version()):
        return None
    return _shipped().get((model or default_model(language), language))


@cache
def method_version() -> str:
    return hashlib.sha256(repr((_METHOD, _shipped())).encode()).hexdigest()[:6]


@cache
def _shipped() -> dict[tuple[str, str], Calibration]:
    calibrations = [Calibration(**entry) for entry in json.loads(CALIBRATION_FILE.read_bytes())]
    return {(entry.model, entry.language): entry for entry in calibrations}
