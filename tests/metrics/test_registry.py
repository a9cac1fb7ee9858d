"""Users' own functions, plugins, and `pentad metrics`."""

import json
import os
import subprocess
import sys

import numpy
import pytest

from pentad.metrics import registry
from pentad.metrics.registry import all_metrics, find_metric, metric
from pentad.model.case import Case
from pentad.model.errors import InputError, NotFoundError
from pentad.model.score import Failed, Scored, Skipped
from tests.support.metric_cases import result


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_metrics", {each.name: each for each in all_metrics()})


def test_parameters_name_fields_and_arguments():
    @metric(axis="cost")
    def brief(actual_output: str, expected=None, *, words: int = 3):
        """Short enough."""
        return len(actual_output.split()) <= words

    assert find_metric("Brief") is brief and brief("a b") is True
    assert (brief.needs, brief.uses, brief.axis) == (("output",), ("expected",), "cost")
    assert result(brief, Case(output="a b")).value == 1
    assert result(brief, Case(output="a b"), words="1").value == 0
    assert result(brief, Case(input="?")) == Skipped("The case has no output.")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("returned", "made"),
    [
        (True, Scored(1.0)),
        (numpy.False_, Scored(0.0)),
        (0.25, Scored(0.25)),
        (Scored(1, "Fine."), Scored(1.0, "Fine.")),
        (Skipped("No."), Skipped("No.")),
        (float("nan"), "NaN"),
        (Scored(float("nan")), "NaN"),
        (7, "between 0 and 1"),
        (None, "returned NoneType"),
        ("0.5", "returned str"),
        (KeyError("x"), "raised KeyError"),
        (SystemExit(1), "raised SystemExit"),
    ],
)
def test_what_a_function_returns_or_raises(returned, made, is_async):
    def plain(output):
        if isinstance(returned, BaseException):
            raise returned
        return returned

    async def awaited(output):
        return plain(output)

    got = result(metric(awaited if is_async else plain), Case(output=""))
    assert isinstance(got, Failed) and made in got.reason if isinstance(made, str) else got == made


def test_an_edited_function_replaces_the_old_one_under_a_new_version():
    @metric("mine")
    def first(output):
        return True

    @metric("mine")
    def second(turns):
        return False

    assert find_metric("mine") is second and second.multi_turn
    assert first.version != second.version


@pytest.mark.parametrize(
    ("options", "function", "says"),
    [
        ({}, lambda outptu: True, "Did you mean 'output'"),
        ({"axis": "speed"}, lambda output: True, "none of outcome"),
        ({"name": "Faithfulness"}, lambda output: True, "built-in"),
    ],
)
def test_a_faulty_function_is_refused_when_decorated(options, function, says):
    with pytest.raises(InputError, match=says):
        metric(**options)(function)


def test_names_are_found_however_they_are_spelled():
    assert find_metric("answer_relevancy").name == "Answer Relevancy"
    with pytest.raises(NotFoundError, match="Did you mean 'Faithfulness'"):
        find_metric("Faithfullness")
    names = [registry.name_key(each.name) for each in all_metrics() if each.builtin]
    assert len(names) == len(set(names))


def test_installed_metrics_are_listed_even_beside_a_broken_one(tmp_path):
    (tmp_path / "acme.py").write_text("def polite(output):\n    return 'please' in output\n")
    (info := tmp_path / "acme-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: acme\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[pentad.metrics]\nbad = gone:x\npoliteness = acme:polite"
    )
    done = subprocess.run(
        [sys.executable, "-m", "pentad", "metrics", "--json"],
        env=os.environ | {"PYTHONPATH": str(tmp_path)},
        capture_output=True,
        text=True,
        check=True,
    )
    assert {each["name"]: each for each in json.loads(done.stdout)}["politeness"]["needs"] == [
        "output"
    ]
    assert "gone:x did not load" in done.stderr


def test_the_command_lists_and_describes(cli):
    assert "Turn Faithfulness" in cli("metrics").stdout
    shown = cli("metrics", "pattern", "match").stdout
    assert "ignore_case" in shown and "required" in shown
    [argument] = json.loads(cli("metrics", "Misuse", "--json").stdout)["arguments"]
    assert (argument["name"], argument["type"], argument["required"]) == ("domain", "text", True)
    unknown = cli("metrics", "Biass")
    assert unknown.returncode == 2 and "Did you mean 'Bias'" in unknown.stderr


def test_every_built_in_describes_itself_and_its_arguments():
    for each in all_metrics():
        if each.builtin:
            assert each.description and all(argument.help for argument in each.arguments), each.name
