"""Evaluation for LLM applications and agent teams: can I believe this number?

Each name is loaded on first use, so importing pentad reads no file and loads no SDK.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pentad.integrations.autogen import trace_team as trace_team
    from pentad.integrations.tracing.decorator import trace as trace
    from pentad.library.assertions import assert_passes as assert_passes
    from pentad.library.evaluate import aevaluate as aevaluate
    from pentad.library.evaluate import evaluate as evaluate
    from pentad.library.report import Report as Report
    from pentad.library.run import arun as arun
    from pentad.library.run import run as run
    from pentad.metrics.registry import metric as metric
    from pentad.model.collection import Collection as Collection
    from pentad.model.collection import MetricSetting as MetricSetting
    from pentad.model.errors import PentadError as PentadError
    from pentad.model.score import Failed as Failed
    from pentad.model.score import Scored as Scored
    from pentad.model.score import Skipped as Skipped

_HOMES = {
    "evaluate": "library.evaluate",
    "aevaluate": "library.evaluate",
    "assert_passes": "library.assertions",
    "run": "library.run",
    "arun": "library.run",
    "trace": "integrations.tracing.decorator",
    "trace_team": "integrations.autogen",
    "Report": "library.report",
    "metric": "metrics.registry",
    "Scored": "model.score",
    "Skipped": "model.score",
    "Failed": "model.score",
    "Collection": "model.collection",
    "MetricSetting": "model.collection",
    "PentadError": "model.errors",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pentad' has no attribute '{name}'")
    return getattr(import_module(f"pentad.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
