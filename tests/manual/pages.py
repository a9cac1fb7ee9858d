"""The pages of the manual, and their fenced examples."""

from functools import cache

from markdown_it import MarkdownIt

from tests.support.needs import ROOT

CONTRIBUTING = ROOT / "CONTRIBUTING.md"
MANUAL = [ROOT / "README.md", ROOT / "examples" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text("utf-8"))


def examples_of(page):
    """Each with `info`, its language, `content`, and `map`, its lines."""
    return [token for token in tokens_of(page) if token.type == "fence"]
