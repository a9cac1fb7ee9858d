"""Cases and metrics, in the forms that a Python caller may give them."""

import dataclasses
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from pathlib import Path, PurePath
from typing import Any

from pentad.formats.read import read_files, read_tasks
from pentad.formats.row_reader import RowReader, prepared
from pentad.formats.runs.run_file import run_to_mapping
from pentad.metrics.definition import Metric
from pentad.metrics.registry import find_metric, metric
from pentad.model.collection import Collection, MetricSetting
from pentad.model.errors import InputError
from pentad.model.run import Located, Run
from pentad.model.settings import Settings
from pentad.tasks.datasets import named_tasks
from pentad.workspace import Workspace

FilePath = str | os.PathLike[str]
Cases = FilePath | Iterable[Any]
GivenMetric = str | MetricSetting | Callable[..., Any]
GivenCollection = FilePath | Collection | Mapping[str, Any] | list[GivenMetric]


def located(cases: Cases, settings: Settings, *, task: bool = False) -> Iterator[Located]:
    """A file's runs, or else dicts, dataclasses and pydantic models such as DeepEval's cases."""
    if isinstance(cases, str | os.PathLike):
        yield from (
            read_tasks(Path(cases), settings) if task else read_files([Path(cases)], settings)
        )
        return
    if (
        isinstance(cases, Mapping)
        or hasattr(cases, "model_dump")
        or not isinstance(cases, Iterable)
    ):
        raise InputError("Give a list of cases, or a file's path. One case goes in a list: [case].")
    reader, what = RowReader(task=task), "Task" if task else "Case"
    rows = ((f"{what} {number}", case_mapping(case)) for number, case in enumerate(cases, start=1))
    yield from filter(None, (reader.read(where, row) for where, row in prepared(rows)))


def tasks_of(workspace: Workspace, tasks: Cases) -> Iterable[Located]:
    """As `located`, but text may also name a stored dataset."""
    if isinstance(tasks, str):
        return named_tasks(workspace, tasks)
    return located(tasks, workspace.settings, task=True)


def case_mapping(case: Any) -> Any:
    if isinstance(case, Run):
        return run_to_mapping(case)
    if hasattr(case, "model_dump"):
        return case.model_dump(mode="json", exclude_none=True)
    if dataclasses.is_dataclass(case) and not isinstance(case, type):
        return dataclasses.asdict(case)
    return case


def collection_of(
    collection: GivenCollection | None, metrics: Iterable[GivenMetric] | None
) -> str | Collection | None:
    """A name or a path stays one, since only a store or a server can look it up."""
    if metrics is None:
        if isinstance(collection, list | tuple):  # where DeepEval's calls have their metrics
            return collection_of(None, collection)
        if isinstance(collection, Mapping):
            return Collection.from_json(collection, "The collection")
        return os.fspath(collection) if isinstance(collection, os.PathLike) else collection
    if collection is not None:
        raise InputError("Give a collection or metrics, not both.")
    if isinstance(metrics, str) or not isinstance(metrics, Iterable):
        raise InputError("Give the metrics as a list: metrics=[...].")
    settings = tuple(map(_setting, metrics))
    multi_turn = any(find_metric(setting.metric).multi_turn for setting in settings)
    return Collection(name="metrics", multi_turn=multi_turn, metrics=settings)


def _setting(given: GivenMetric) -> MetricSetting:
    if isinstance(given, MetricSetting):
        return given
    if isinstance(given, str):
        return MetricSetting(metric=given)
    if not callable(given):
        raise InputError(
            f"A {type(given).__name__} is no metric. Give a metric's name, such as 'Faithfulness', "
            "a pentad.MetricSetting, or a function."
        )
    return MetricSetting(metric=(given if isinstance(given, Metric) else metric(given)).name)


def batch_name(file: PurePath) -> str:
    """`runs.jsonl.gz` gives `runs`."""
    return PurePath(file.name.removesuffix(".gz")).stem or file.name or str(file)


def fresh_batch_name(prefix: str) -> str:
    return f"{prefix}-{datetime.now():%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"
