import re
from itertools import pairwise
from urllib.parse import unquote, urlsplit

import pytest

from tests.manual.pages import CONTRIBUTING, MANUAL, name_of, tokens_of
from tests.support.needs import ROOT


def links_of(page):
    """Each as the file and the heading that it leads to."""
    inline = (child for token in tokens_of(page) for child in token.children or ())
    for token in inline:
        address = urlsplit(unquote(token.attrGet("href") or token.attrGet("src") or ""))
        if not address.scheme and (address.path or address.fragment):
            yield (page.parent / address.path).resolve() if address.path else page, address.fragment


def anchors_of(page):
    titles = [b.content for a, b in pairwise(tokens_of(page)) if a.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*MANUAL, CONTRIBUTING], ids=name_of)
def test_links_and_pictures_lead_somewhere(page):
    for path, anchor in links_of(page):
        assert path.exists() and path.is_relative_to(ROOT), path
        assert not anchor or anchor in anchors_of(path), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = {path for path, _ in links_of(MANUAL[0])}
    assert [
        name_of(page) for page in [*ROOT.glob("docs/*.md"), CONTRIBUTING] if page not in linked
    ] == []
