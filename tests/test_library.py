import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

import pentad

CASES = [
    {"input": "Capital of Korea?", "output": "Seoul", "expected": "seoul"},
    {"input": "Can I return it?", "actual_output": "Yes, for a refund.", "expected_output": "No"},
]


def test_importing_is_light():
    code = "import sys, pentad; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "anthropic", "sqlalchemy", "numpy", "pydantic"} & set(loaded)


def test_using_every_name_loads_no_sdk_and_writes_nothing():
    code = "import sys; from pentad import *; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "anthropic", "onnxruntime", "fastapi"} & set(loaded)
    assert list(Path().iterdir()) == []


def test_cases_are_graded_and_stored_as_a_batch(cli):
    report = pentad.evaluate(CASES)
    assert (report.figures["pass_at_1"].value, report.figures["avg_tokens"].value) == (0.5, None)
    assert json.loads(cli("board", report.batch, "--json").stdout) == report.board
    assert not report.passed  # no metric ran, and nothing checked is never a pass
    assert pentad.evaluate(CASES).batch != report.batch


def test_metrics_are_names_settings_or_functions():
    def offers_refund(output: str) -> bool:
        return "refund" in output

    word = pentad.MetricSetting(metric="Pattern Match", arguments={"pattern": r"\w+"})
    report = pentad.evaluate(CASES, metrics=["Exact Match", word, offers_refund])
    means = {name: summary.mean for name, summary in report.metrics.items()}
    assert means == {"Exact Match": 0, "Pattern Match": 0.5, "offers_refund": 0.5}
    assert not report.passed
    assert pentad.evaluate(CASES[1:], [offers_refund]).passed


def test_it_works_from_async_code_either_way():
    async def both():
        return await pentad.aevaluate(CASES), pentad.evaluate(CASES)

    awaited, blocked = asyncio.run(both())
    assert awaited.figures == blocked.figures


@pytest.mark.parametrize(
    ("cases", "options", "said"),
    [
        ([], {}, "no runs"),
        (CASES[0], {}, r"\[case\]"),
        ([CASES[0], {"input": "?"}], {}, "Case 2"),
        (CASES, {"metrics": ["Exact Mach"]}, "Exact Match"),
        (CASES, {"metrics": "Exact Match"}, "list"),
        (CASES, {"metrics": [], "collection": "basic"}, "not both"),
    ],
)
def test_bad_arguments_say_what_is_wrong(cases, options, said):
    with pytest.raises(pentad.PentadError, match=said):
        pentad.evaluate(cases, **options)


def test_the_manual_names_every_public_name():
    text = (Path(__file__).parents[1] / "docs" / "python.md").read_text("utf-8")
    assert [name for name in pentad.__all__ if not re.search(rf"`{name}\b", text)] == []
