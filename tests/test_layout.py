"""What docs/architecture.md says of the source's layout. `make lint` holds the imports."""

import re
import tomllib
from collections import Counter

from tests.support.needs import ROOT

SOURCE = ROOT / "src" / "pentad"
PAGE = (ROOT / "docs" / "architecture.md").read_text("utf-8")
MOST_MODULES = 30


def test_no_folder_holds_too_many_modules():
    sizes = Counter(path.parent.relative_to(ROOT) for path in SOURCE.rglob("*.py"))
    assert sizes and {folder: n for folder, n in sizes.items() if n > MOST_MODULES} == {}


def test_the_page_has_the_rows_that_lint_holds():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = project["tool"]["importlinter"]["contracts"][0]["layers"]
    rows = re.findall(r"^\| (`[\w`, ]+`) \|", PAGE, re.MULTILINE)
    assert [row.replace("`", "").replace(",", " |") for row in rows] == layers


def test_the_modules_that_the_page_names_exist():
    named = re.findall(r"`([\w/]+\.py)`", PAGE)
    assert named and [name for name in named if not (SOURCE / name).is_file()] == []
