import json
import subprocess
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

import pentad
from pentad.integrations import pytest_plugin

SUITE = """
import pytest, pentad

@pytest.mark.parametrize("output", ["4", "5"])
def test_sum(output, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pentad.assert_passes({"output": output, "expected": "4"}, metrics=["Exact Match"])
    pentad.assert_passes({"output": output, "expected": "4"})
"""


class LLMTestCase(BaseModel):
    input: str = "Where is my order?"
    actual_output: str = "It ships today."
    expected_output: str | None = "Today."


def run_pytest(source, *options):
    Path("test_it.py").write_text(source)
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *options]
    return subprocess.run(command, capture_output=True, text=True).stdout


@pytest.fixture
def outside_pytest(monkeypatch):
    monkeypatch.setattr(pytest_plugin, "sessions", [])


def test_a_test_run_is_one_batch_also_under_xdist_and_two_compare(cli):
    printed = run_pytest(SUITE, "-n", "2")
    assert "Exact Match scored 0, under its threshold of 1." in printed
    assert "Cases: 2 passed, 1 failed." in printed
    (batch,) = json.loads(cli("batches", "--json").stdout)
    assert batch["n_runs"] == 3 and f"pentad board {batch['batch']}" in printed
    run_pytest(SUITE, "--pentad-batch", "next")
    query = "select task_id from runs group by task_id having count(*) = 2 order by 1"
    paired = [row["task_id"] for row in json.loads(cli("sql", query, "--json").stdout)]
    assert paired == [f"test_it.py::test_sum[{end}" for end in ("4]", "4]#2", "5]")]


def test_the_plugin_loads_nothing_for_those_who_do_not_use_it():
    loaded = "{'pentad.integrations.pytest_plugin', 'pentad.model', 'sqlalchemy', 'numpy'}"
    printed = run_pytest(f"import sys\ndef test_it(): assert len({loaded} & set(sys.modules)) == 1")
    assert "1 passed" in printed and "pentad" not in printed and not Path(".pentad").exists()


def test_a_judged_case_passes_fails_or_errs(outside_pytest, fake_judge):
    (score,) = pentad.assert_passes(LLMTestCase(), metrics=["Task Completion"])
    assert score.value == 1
    fake_judge.script({"reason": "It dodges.", "score": 0.2}, "junk", "junk")
    for output, message in [("No.", r"scored 0.2, under .* 0.5. It dodges"), ("Eh.", "an error")]:
        with pytest.raises(AssertionError, match=message):
            pentad.assert_passes(LLMTestCase(actual_output=output), metrics=["Task Completion"])


@pytest.mark.parametrize(
    ("case", "metrics", "message"),
    [
        ({"output": "4"}, None, "Nothing was checked"),
        ({"output": "4"}, ["Exact Match"], "Exact Match was skipped"),
        ({"output": "4", "expected": "5"}, None, "got '4', expected '5'"),
        ({"output": "4", "expected": "4", "status": "crashed"}, ["Exact Match"], "crashed"),
    ],
)
def test_what_did_not_pass_fails(outside_pytest, case, metrics, message):
    with pytest.raises(AssertionError, match=message):
        pentad.assert_passes(case, metrics=metrics)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_batch_is_finished_once_every_test_has_run(cli, workers):
    suite = """
import os, pytest, pentad

@pytest.mark.parametrize("n", range(12))
def test_it(n):
    if n == 3 and not os.path.exists("go"):
        raise KeyboardInterrupt
    metrics = ["Exact Match"] if n == 0 else ["answer grader"]
    pentad.assert_passes({"output": "4", "expected": "4"}, metrics=metrics)
"""
    options = ("-n", workers, "--pentad-batch", "b")
    run_pytest(suite, *options)
    gated = cli("gate", "b", "--min", "Exact Match=1")
    assert gated.returncode == 1 and "pytest has not got to the end" in gated.stdout
    Path("go").touch()
    assert "12 passed" in run_pytest(suite, *options)
    assert cli("gate", "b", "--min", "Exact Match=1").returncode == 0
