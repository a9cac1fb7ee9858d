"""docs/metrics.md says what the registry holds."""

import json
import re
from pathlib import Path

import pytest

from pentad.figures.figure import defined_figures
from pentad.metrics.library.figures import kind_of
from pentad.metrics.registry import all_metrics, find_metric

PAGE = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()
ROWS = [
    [cell.strip() for cell in line.strip("|").split("|")]
    for line in PAGE.splitlines()
    if line.startswith("| ")
]
METRIC_ROWS = {row[0]: row[1:] for row in ROWS if len(row) == 4 and row[0] != "Metric"}


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def test_every_built_in_is_on_the_page():
    names = {each.name for each in all_metrics() if each.builtin}
    assert not {name for name in names - METRIC_ROWS.keys() if f"`{name}`" not in PAGE}


def test_each_row_has_its_metrics_needs_arguments_and_threshold():
    for name, (needs, arguments, score) in METRIC_ROWS.items():
        metric = find_metric(name)
        taken = [f"**`{a.name}`**" if a.required else f"`{a.name}`" for a in metric.arguments]
        assert (quoted(needs), arguments.split()) == (list(metric.needs), taken), name
        assert metric.threshold == (1 if "Threshold 1" in score else 0.5), name


@pytest.mark.parametrize("kind", ["rate", "fault", "amount"])
def test_figures_are_listed_under_their_kind(kind):
    listed = [name for row in ROWS if row[0] == kind for name in quoted(row[2])]
    names = [each.metric for each in defined_figures() if each.metric and kind_of(each) == kind]
    assert sorted(listed) == sorted(names)


def test_the_page_says_that_agreement_is_unmeasured():
    assert "agree with people is unmeasured" in PAGE


def test_the_example_collection_runs(cli, fake_judge):
    Path("support.yaml").write_text(re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1])
    Path("runs.jsonl").write_text('{"input": "My parcel is lost.", "output": "We will refund it."}')
    done = cli("eval", "runs.jsonl", "--collection", "support.yaml", "--json")
    assert done.returncode == 0, done.stderr
    metrics = json.loads(done.stdout)["metrics"]
    assert (metrics["G-Eval"]["mean"], metrics["DAG"]["mean"]) == (1, 0)
