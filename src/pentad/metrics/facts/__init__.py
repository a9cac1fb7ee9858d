"""From a run as it was read to the numbers that the board aggregates."""

from pentad.metrics.facts.completion import clear_grade, complete
from pentad.metrics.facts.derivation import derive

__all__ = ["clear_grade", "complete", "derive"]
