"""A metric that is defined as data, so that it can be stored and sent: G-Eval or a DAG."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True, slots=True)
class RubricBand:
    """What earns a rating from `low` to `high`, both included."""

    low: int
    high: int
    expected_outcome: str


@dataclass(frozen=True, kw_only=True)
class CustomMetric:
    name: str
    multi_turn: bool = False
    criteria: str | None = None
    evaluation_steps: tuple[str, ...] = ()
    evaluation_params: tuple[str, ...] = ()  # the fields shown to the judge, such as "actualOutput"
    rubric: tuple[RubricBand, ...] = ()
    dag: dict[str, Any] | None = None  # {"nodes": {id: node}}, in DeepEval's shape, kept unchanged

    id: str | None = None  # set by the store

    @property
    def algorithm(self) -> Literal["GEVAL", "DAG"]:
        return "GEVAL" if self.dag is None else "DAG"
