"""The facts of many runs, as columns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pentad.model.facts import FACT_NAMES

GROUP_COLUMNS = ("team", "level", "hops", "model_name", "environment")

_POSITION = {name: position for position, name in enumerate(FACT_NAMES)}


@dataclass(frozen=True, slots=True)
class FactTable:
    """One row per finished run."""

    run_ids: NDArray[np.object_]
    task_ids: NDArray[np.object_]  # a production trace is a task of its own
    values: NDArray[np.float64]  # runs by FACT_NAMES; NaN is unknown, booleans are 0 and 1
    extra: dict[str, NDArray[Any]]  # the further columns that were asked for, such as `team`

    def __len__(self) -> int:
        return len(self.run_ids)

    def __getitem__(self, fact: str) -> NDArray[np.float64]:
        return self.values[:, _POSITION[fact]]

    def where(self, chosen: NDArray[np.bool_]) -> "FactTable":
        extra = {name: column[chosen] for name, column in self.extra.items()}
        return FactTable(self.run_ids[chosen], self.task_ids[chosen], self.values[chosen], extra)
