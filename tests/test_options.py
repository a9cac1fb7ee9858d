"""Options are picked from a call by their names, so one under another name would be ignored."""

import inspect
from dataclasses import fields

import pytest

import pentad
from pentad.cli import evaluate, run
from pentad.experiments.experiment import Experiment
from pentad.model.options import Options
from pentad.server.api.batches import UploadForm

# What there is to evaluate, where, and how it is shown.
NO_OPTIONS = {"cases", "file", "files", "tasks", "columns", "map", "metrics", "collection_json"}
NO_OPTIONS |= {"batch", "db", "project", "server", "api_key", "json", "place", "workspace"}


@pytest.mark.parametrize(
    ("takes", "kind", "lacks"),
    [
        (evaluate.evaluate, Options, set()),
        (UploadForm, Options, set()),
        (evaluate.rescore, Options, {"replace"}),
        (pentad.evaluate, Options, {"replace", "verify_sample"}),
        (run.run, Experiment, set()),
        (pentad.run, Experiment, {"verify_sample"}),
    ],
    ids=["eval", "upload", "rescore", "pentad.evaluate", "run", "pentad.run"],
)
def test_every_parameter_is_an_option(takes, kind, lacks):
    options = {field.name for field in fields(kind)}
    assert set(inspect.signature(takes).parameters) - NO_OPTIONS == options - NO_OPTIONS - lacks
