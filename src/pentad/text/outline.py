"""An answer's layout: its sentences and table rows, each in its block and under its heading."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from pentad.text.citations import Citations
from pentad.text.sentences import SLOT, SLOT_FILLER, sentence_spans

_SLOT = f"{SLOT}{SLOT_FILLER}*+"
SLOTS = rf"{_SLOT}(?:[ ,;]{{0,3}}{_SLOT})*+"
_CITATION = re.compile(rf" ?\((?i:(?:see|sources?|출처):? ?)?{SLOTS}\)| ?{SLOTS}")
_EMPHASIS = re.compile(r"\*\*|`|^(?:> ?)+|^#{1,6} |(?<![\w*])\*(?=\w)|(?<=[\w.])\*(?![\w*])")
_BULLET = re.compile(r"[ \t]*(?:> ?)*(?:[-*+•·]|\(?(?:\d{1,3}|[a-z가나다라마바사])[.)])[ \t]+")
_HEADING = re.compile(r"#{1,6} |(\*\*|__)[^*_]{1,100}(?<![.!])\1:?$")
_RULE = re.compile(r"\|?(?: *:?-{2,}:? *\|?)++|[*_=]{3,}")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_FINAL_ANSWER = re.compile(
    r"[*_]{0,2}(?:FINAL ANSWER|최종 ?(?:답변|정답|답))[*_]{0,2} ?[:：][*_]{0,2}", re.IGNORECASE
)
_LONGEST_LEAD = 200


@dataclass(slots=True, kw_only=True)
class Piece:
    """A sentence or a table's row. `start` and `end` are its place in the answer."""

    start: int
    end: int
    text: str  # with a slot for each citation mark
    block: int  # shared by the pieces of one paragraph, list or table
    is_item: bool = False
    is_row: bool = False
    is_final: bool = False  # it follows `FINAL ANSWER:`
    leads: tuple["Piece", ...] = ()  # its heading, its lead-in and the items that it is nested in


def plain(text: str) -> str:
    """Less citation marks and Markdown."""
    return _EMPHASIS.sub("", _CITATION.sub("", " ".join(text.split()))).strip(" ,;")


def outline(citations: Citations) -> Iterator[Piece]:
    """Headings and lead-ins come only as the `leads` of what follows them."""
    heading: list[Piece] = []
    leads: list[tuple[int, Piece]] = []  # each with its indent; -1 for what leads into a list
    parts = list(_parts(_with_slots(citations)))
    for part, next_indent in zip(parts, [*(part.indent for part in parts[1:]), -1], strict=False):
        if part.kind == "prose":
            leads = []
        elif part.kind == "item":
            leads = [lead for lead in leads if lead[0] < part.indent]
        for piece in part.pieces:
            words = plain(piece.text)
            bare = SLOT not in piece.text and not piece.is_final and len(words) <= _LONGEST_LEAD
            has_children = piece is part.pieces[-1] and next_indent > part.indent
            titles = bare and _HEADING.match(piece.text.strip())
            if part.kind == "prose" and titles:
                heading, leads = [piece], []
            elif words.endswith((":", "：")) or (titles and has_children):
                leads = [lead for lead in leads if lead[0] < part.indent] + [(part.indent, piece)]
            else:
                above = [lead for _, lead in leads] if part.kind != "prose" else []
                yield replace(piece, leads=(*heading, *above))
                if has_children and part.kind == "item":
                    leads.append((part.indent, piece))


@dataclass(slots=True)
class _Part:
    """A stretch of prose, one item of a list, or one row of a table."""

    kind: str
    start: int
    end: int
    indent: int = -1
    pieces: list[Piece] = field(default_factory=list)


def _with_slots(citations: Citations) -> str:
    """A slot is as long as its mark, so that positions hold."""
    body = citations.body.replace(SLOT, " ").replace(SLOT_FILLER, " ")
    pieces, place = [], 0
    for mark in citations.marks:
        slot = (mark.words + SLOT).ljust(mark.end - mark.start, SLOT_FILLER)
        pieces += [body[place : mark.start], slot]
        place = mark.end
    return "".join(pieces) + body[place:]


def _parts(text: str) -> Iterator[_Part]:
    block, before = 0, None
    header: list[str] = []
    for part in _stretches(text):
        if part.kind == "prose" or part.kind != before:
            block += 1
        before, stretch = part.kind, text[part.start : part.end]
        if part.kind == "header":
            header = _cells(stretch)
            continue
        if part.kind == "row":
            named = zip(header, _cells(stretch), strict=False)
            said = [f"{name}: {cell}" if name else cell for name, cell in named if cell]
            end = part.start + len(stretch.rstrip())
            row = ", ".join(said) + (SLOT if SLOT in stretch else "")  # a mark closes its row
            part.pieces = [Piece(start=part.start, end=end, text=row, block=block, is_row=True)]
        else:
            part.pieces = list(_sentences(stretch, part, block))
        yield part


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in row.strip().strip("|").split("|")]


def _stretches(text: str) -> list[_Part]:
    parts: list[_Part] = []
    lines = list(_LINE.finditer(text))
    is_open = in_table = False
    for line, following in zip(lines, [*lines[1:], None], strict=False):
        words = line[0].strip()
        if not words or _RULE.fullmatch(words):
            is_open, in_table = False, in_table and "|" in words
        elif "|" in words and following and _is_table_rule(following[0]):
            parts.append(_Part("header", *line.span()))
            is_open, in_table = False, True
        elif in_table and "|" in words:
            parts.append(_Part("row", *line.span(), indent=0))
        elif bullet := _BULLET.match(line[0]):
            indent = len(line[0].expandtabs()) - len(line[0].expandtabs().lstrip())
            parts.append(_Part("item", line.start() + bullet.end(), line.end(), indent))
            is_open, in_table = True, False
        elif is_open and (parts[-1].kind == "prose" or line[0][0].isspace() or words[0].islower()):
            parts[-1].end = line.end()
        else:
            parts.append(_Part("prose", *line.span()))
            is_open, in_table = True, False
    return parts


def _is_table_rule(line: str) -> bool:
    return "|" in line and _RULE.fullmatch(line.strip()) is not None


def _sentences(stretch: str, part: _Part, block: int) -> Iterator[Piece]:
    """A marker that ends its paragraph leaves an empty piece, which says that the next is final."""
    markers = [marker.end() for marker in _FINAL_ANSWER.finditer(stretch)]
    stretch = _FINAL_ANSWER.sub(lambda marker: "\n" * len(marker[0]), stretch)
    spans = sentence_spans(stretch)
    if markers and (not spans or spans[-1][1] <= markers[-1]):
        spans.append((markers[-1], markers[-1]))
    markers.reverse()
    for start, end in spans:
        is_final = False
        while markers and markers[-1] <= start:
            is_final = bool(markers.pop())
        yield Piece(
            start=part.start + start,
            end=part.start + end,
            text=stretch[start:end],
            block=block,
            is_item=part.kind == "item",
            is_final=is_final,
        )
