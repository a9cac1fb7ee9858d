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


def only_names_sources(cell: Any) -> bool:
    """As "guide.pdf, page 7; faq.md" does, a list of URLs, or of objects that have no text."""
    if isinstance(cell, str):  # most cells are passages, and are not parsed twice
        is_bare = cell.startswith("[{") and "text" not in cell and "content" not in cell
        if not (is_bare or _ADDRESS.search(cell, 0, _LONGEST)):
            return False
        cell = v.structure(cell)
    if isinstance(cell, list):
        return bool(cell) and all(map(_is_name, cell))
    return isinstance(cell, str) and _is_name(cell)


def _is_name(item: Any) -> bool:
    if not isinstance(item, str):
        return isinstance(item, dict) and not holds_a_passage(item)
    if not _ADDRESS.search(item, 0, _LONGEST):
        return False
    pieces = re.split(r"[;,|\n]", item)
    return all(len(piece) < _LONGEST and _NAME.fullmatch(piece) for piece in pieces)
