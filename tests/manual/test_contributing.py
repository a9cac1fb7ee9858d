"""The recipes of CONTRIBUTING.md, followed in a copy of the project."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.conftest import POSTGRES_URL
from tests.manual.pages import CONTRIBUTING, examples_of
from tests.support.needs import ROOT

# What a newcomer's change could break, beside its own test.
GUARDS = [
    "tests/metrics/test_metrics_page.py::test_every_built_in_is_on_the_page",
    "tests/metrics/test_metrics_page.py::test_each_row_has_its_metrics_needs_arguments_and_threshold",
    "tests/metrics/test_metrics_page.py::test_figures_are_listed_under_their_kind",
    "tests/web/test_forms.py::test_the_named_metrics_are_described_in_korean",
    "tests/web/test_words.py::test_every_figure_and_axis_has_its_korean",
    "tests/board/test_figures.py::test_the_manual_has_every_figure_finding_and_view",
    "tests/store/test_runs.py::test_the_migrations_give_the_schema_of_a_new_store",
    "tests/promises/test_stores.py::test_it_reads_back_the_same_and_work_goes_on",
]


def add_lines(diff):
    """Before the line that starts as the context does, and its blank lines; or else at the end."""
    for name, lines in re.findall(r"^\+\+\+ (.*)\n((?:(?!\+\+\+).*\n)+)", diff, re.MULTILINE):
        text = Path(name).read_text("utf-8")
        added = "".join(re.findall(r"^\+(.*\n)", lines, re.MULTILINE))
        context = re.search(r"^ (.*)", lines, re.MULTILINE)
        at = re.search(f"\n+{re.escape(context[1])}", text).start() + 1 if context else len(text)
        Path(name).write_text(text[:at] + added + text[at:], "utf-8")


def as_the_next_migration(text):
    last = max(path.name[:4] for path in Path().glob("src/pentad/store/migrations/*/0*.py"))
    return re.sub(r'(?<=down_revision = ")0\d+', last, text)


def test_each_recipe_works_as_written(tmp_path):
    for folder in ("src", "tests", "docs"):
        shutil.copytree(ROOT / folder, folder)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    written = []
    for example in examples_of(CONTRIBUTING):
        if example.info == "diff":
            add_lines(example.content)
        else:
            heading, _, code = as_the_next_migration(example.content).partition("\n")
            written.append(heading.removeprefix("# "))
            Path(written[-1]).write_text(code, "utf-8")
    tests = [name for name in written if name.startswith("tests/")]
    assert len(tests) == 3

    environment = os.environ | {"PYTHONPATH": str(tmp_path / "src")}
    environment |= {"PENTAD_TEST_POSTGRES": POSTGRES_URL or ""}
    command = [sys.executable, "-m", "pytest", "-q", "--assert=plain", "--basetemp=scratch"]
    command += [*tests, *GUARDS]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr
