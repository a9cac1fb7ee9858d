"""A column of sources that only names them. Against a file's name, every claim would fail."""

import re
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.run_parts import holds_a_passage

_ENDING = r"(?:pdf|md|txt|docx?|hwpx?|html?|csv|xlsx?|pptx?|jsonl?)\b"
_PLACE = r"(?:[\W\d_]|pages?|p|chunk|row|line|section|score|pdf|쪽|페이지)*"
_NAME = re.compile(
    rf"(?:\W*https?://\S++|\s*+(?:\S++ ){{0,7}}\S*?\.{_ENDING})?{_PLACE}(?<![.!?])", re.IGNORECASE
)
_ADDRESS = re.compile(rf"[.:](?i://|{_ENDING})")
_LONGEST = 300
_MAY_HOLD_TITLES = re.compile("source|doc|문서", re.IGNORECASE)  # a `context` is never one
_WORD, _SMALL_WORD = (
    r"[A-Z][\w'’/-]*+",
    r"(?:an?|and|at|by|for|in|of|on|or|the|to|v?\d[\d.]*+|[&–-])",
)
_TITLE = re.compile(
    rf"(?:\d{{4}} )?{_WORD}(?::? (?:{_WORD}|{_SMALL_WORD})){{1,9}}(?<!\.)"  # Terms of Service
    r"|[A-Za-z]++(?:[-_/#][A-Za-z\d]++)++"  # kb-12, refund_policy
    r"|(?:[\w·]++ ){0,5}\w*(?:정책|규정|규칙|약관|지침|안내|안내서|설명서|보고서|가이드|매뉴얼|FAQ)"
    r"(?: 제\d+[장조])?"
)


def only_names_sources(column: str, cell: Any) -> bool:
    """As "guide.pdf, page 7; faq.md" does, a list of URLs, titles, or objects with no text."""
    with_titles = _MAY_HOLD_TITLES.search(column) is not None
    if isinstance(cell, str):  # most cells are passages, and are not parsed twice
        is_bare = cell.startswith("[{") and "text" not in cell and "content" not in cell
        is_short = with_titles and len(cell) < _LONGEST
        if not (is_bare or is_short or _ADDRESS.search(cell, 0, _LONGEST)):
            return False
        cell = v.structure(cell)
    items = cell if isinstance(cell, list) else [cell] if isinstance(cell, str) else []
    return bool(items) and all(_is_name(item, with_titles) for item in items)


def _is_name(item: Any, with_titles: bool) -> bool:
    if not isinstance(item, str):
        return isinstance(item, dict) and not holds_a_passage(item)
    if _ADDRESS.search(item, 0, _LONGEST):
        return all(len(piece) < _LONGEST and _NAME.fullmatch(piece) for piece in _pieces(item))
    is_short = with_titles and len(item) < _LONGEST
    return is_short and all(_TITLE.fullmatch(piece.strip()) for piece in _pieces(item))


def _pieces(item: str) -> list[str]:
    return re.split(r"[;,|\n]", item)
