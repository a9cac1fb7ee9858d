"""A metric that is defined as data, so that it can be stored and sent: G-Eval or a DAG."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, model_validator

from pentad.model.aliased import Aliased, Flag, Listed, Name, Table, Text, known_as
from pentad.model.names import name_key


@dataclass(frozen=True)
class RubricBand(Aliased):
    """What earns a rating from `low` to `high`, both included."""

    low: int
    high: int
    expected_outcome: Annotated[Text, Field(min_length=1)]

    @model_validator(mode="before")
    @classmethod
    def _respelt(cls, given: Any) -> Any:
        entries = given.items() if isinstance(given, Mapping) else ()
        match {name_key(str(key)): value for key, value in entries}:
            case {"scorerange": [low, high], "expectedoutcome": outcome} if outcome:
                return {"low": low, "high": high, "expectedOutcome": outcome}
        if not isinstance(given, cls):
            raise ValueError("a band needs scoreRange, such as [0, 3], and expectedOutcome")
        return given

    def to_json(self) -> dict[str, Any]:
        return {"scoreRange": [self.low, self.high], "expectedOutcome": self.expected_outcome}


def _cut_at(*marks: str) -> BeforeValidator:
    """A list may be one text: JSON, or else cut at the first of these marks that it has."""

    def items(given: Any) -> Any:
        if not isinstance(given, str):
            return given
        with suppress(ValueError, RecursionError):
            if isinstance(listed := json.loads(given), list):
                return listed
        mark = next((mark for mark in marks if re.search(mark, given.strip())), marks[0])
        return list(filter(None, map(str.strip, re.split(mark, given))))

    return BeforeValidator(items)


_Texts = Annotated[tuple[Text, ...], Field(fail_fast=True), Listed]


@dataclass(frozen=True, kw_only=True)
class CustomMetric(Aliased):
    name: Name
    multi_turn: Flag = False
    criteria: Text | None = None
    evaluation_steps: Annotated[_Texts, _cut_at(r"\n[ \t\r]*\n", r"\n")] = ()
    # The fields shown to the judge, such as "actualOutput".
    evaluation_params: Annotated[_Texts, _cut_at(r"[,;|\n\[\]]")] = field(
        default=(), metadata=known_as("evaluationParams", "requiredParameters")
    )
    rubric: Annotated[tuple[RubricBand, ...], Field(fail_fast=True), Listed] = ()
    dag: Table | None = None  # {"nodes": {id: node}}, in DeepEval's shape, kept unchanged

    id: str | None = None  # set by the store

    _ignored = ("id", "algorithm", "questions", "promptConfig")
    _cleared_by_null = ("criteria", "evaluationSteps", "evaluationParams", "rubric", "dag")

    @property
    def algorithm(self) -> Literal["GEVAL", "DAG"]:
        return "GEVAL" if self.dag is None else "DAG"

    @model_validator(mode="wrap")
    @classmethod
    def _is_of_its_algorithm(cls, given: Any, read: Any) -> Any:
        custom = read(given)
        stated = name_key(str((isinstance(given, Mapping) and given.get("algorithm")) or "geval"))
        if stated not in ("geval", "default", "dag"):
            raise ValueError("its algorithm must be GEVAL or DAG")
        if stated == "dag" and custom.dag is None:
            raise ValueError("its algorithm is DAG, and it has no `dag`")
        return custom
