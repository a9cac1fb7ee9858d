"""Sentence boundaries in any script. Only white space lies between one sentence and the next."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import sentencex

Span = tuple[int, int]

# sentencex slows down on one very long paragraph, so it is shown this much at a time.
_WINDOW = 2000

# Private characters that hold the place of a citation mark, whatever its spelling.
SLOT, SLOT_FILLER = "\ue000", "\ue001"

_MARK = re.compile(
    r"""
      [\[【] (?=[^\[\]【】\n]{0,80}\d) [^\[\]【】\n]{1,80} [\]】] (?!\()  # [1], [1, 2], [doc-3]
    | \[ \d{1,4} \] \( [^()\s]{1,500} \)                               # [1](a link)
    | \[ [^\[\]\s]{2,500} \] (?![(\w])                                 # [handbook]
    | \ue000 \ue001*+
    """,
    re.VERBOSE,
)
_MARKS = re.compile(rf"(?:{_MARK.pattern}) (?: [ ,;]{{0,3}} (?:{_MARK.pattern}) )*", re.VERBOSE)
_LEADING_MARKS = re.compile(rf"[ \t]* {_MARKS.pattern} [.。]?", re.VERBOSE)
# What shows that the marks before it open a sentence: "[2] says", "[2]에 따르면".
_GOES_ON = re.compile(r"[가-힣:]|,? [a-z]")
_CLOSING_MARK = re.compile(rf"(?:{_MARK.pattern}) [.。]? \s* $", re.VERBOSE)
_ITEM = re.compile(r"\s*(?:[-*+•·]|\#{1,6}|\(?(?:\d{1,3}|[a-z]|[가나다라마바사])[.)])[ \t]+")
_LINE = re.compile(r"[^\r\n\u2028\u2029]+")
_LINE_ENDERS = f".?!:]{SLOT_FILLER}"
_LEFT_OPEN = re.compile(r"(?:,|\b(?:a|an|the|of|in|on|at|to|by|for|from|with|and|or))\s*$")
_SURROGATE = re.compile("[\ud800-\udfff]")
# Stops that sentencex passes over because no space follows, or an English rule forbids it.
_KOREAN_STOP = re.compile(r"(?<=[가-힣][다요까죠])[.?!]+(?=[가-힣]|\s)")
_QUOTING_PARTICLE = re.compile(r"\s*(?:이?라고|이?라며|이?라는|하고|고|며)\s")
_DATE_SO_FAR = re.compile(r"(?<!\d)\d{4}\.(?: ?\d{1,2}\.){0,2}$")
_DATE_GOES_ON = re.compile(r"\s*(?:\d{1,2}\.(?!\d)|[가-힣(~])")
_CLOSERS = re.compile(r"""["'”’」』)*_]+(?=\s|$)""")
_QUOTES = re.compile(r'"[^"]{1,400}"|“[^”]{1,400}”|‘[^’]{1,400}’|\([^()]{1,400}\)')
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")


def overlaps(span: Span, others: Iterable[Span]) -> bool:
    return any(start < span[1] and end > span[0] for start, end in others)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text. Each keeps its list marker and the citation marks that follow it."""
    return [text[start:end] for start, end in sentence_spans(text)]


def sentence_spans(text: str) -> list[Span]:
    """The start and end of each sentence, in order."""
    text = _SURROGATE.sub("\ufffd", text)  # half a character cannot be passed to sentencex
    spans: list[Span] = []
    for offset, block_end in _blocks(text):
        block = text[offset:block_end]
        for start, end in pairwise([0, *_cuts(block), len(block)]):
            piece = block[start:end]
            if not piece.strip():
                continue
            first, last = offset + end - len(piece.lstrip()), offset + start + len(piece.rstrip())
            if spans and _adds_no_words(piece, starts_line=start == 0):
                first = spans.pop()[0]
            spans.append((first, last))
    return spans


def _adds_no_words(piece: str, *, starts_line: bool) -> bool:
    rest, marks = _MARK.subn("", piece)
    return (marks > 0 or not starts_line) and not _LETTER_OR_DIGIT.search(rest)


def _blocks(text: str) -> list[Span]:
    """Lines, except that prose wrapped in the middle of a sentence is one block."""
    blocks: list[Span] = []
    before = ""
    for match in _LINE.finditer(text):
        start, line = match.start(), match[0]
        adjacent = blocks and text[blocks[-1][1] : start] in ("\n", "\r\n")
        if adjacent and _continues(before.rstrip(), line):
            start = blocks.pop()[0]
        blocks.append((start, match.end()))
        before = line
    return blocks


def _continues(before: str, line: str) -> bool:
    if not before or not line.strip() or _ITEM.match(line) or before[-1] in _LINE_ENDERS:
        return False
    # Short lines in lower case are a list without markers; wrapped lines are long.
    wrapped = line.lstrip()[0].islower() and len(before) >= 30
    return wrapped or _LEFT_OPEN.search(before[-12:]) is not None


def _cuts(block: str) -> Iterator[int]:
    hidden = _MARKS.sub(_blanked, block).replace("\r", " ").replace("\n", " ")
    if item := _ITEM.match(hidden):
        hidden = " " * item.end() + hidden[item.end() :]
    unquoted = _QUOTES.sub(_blanked, hidden)
    stops = {*_stops(hidden), *(stop.end() for stop in _KOREAN_STOP.finditer(unquoted))}
    marks_lead = _LEADING_MARKS.match(block) and not _CLOSING_MARK.search(block[-600:])
    previous = 0
    for cut in sorted(stops):
        if cut <= previous or _is_inside_sentence(hidden, cut):
            continue
        if closers := _CLOSERS.match(block, cut):
            cut = closers.end()
        if marks := _LEADING_MARKS.match(block, cut):
            may_open = block[cut].isspace() and (marks_lead or _GOES_ON.match(block, marks.end()))
            cut = cut if may_open else marks.end()
        yield (previous := cut)


def _blanked(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _is_inside_sentence(text: str, cut: int) -> bool:
    if text[cut - 1] in "\"'”’」』" and _QUOTING_PARTICLE.match(text, cut):
        return True
    in_date = _DATE_SO_FAR.search(text[max(cut - 16, 0) : cut])  # 2024. 3. 15.
    return bool(in_date and _DATE_GOES_ON.match(text, cut))


def _stops(text: str) -> Iterator[int]:
    """Where sentencex ends a sentence, before any white space."""
    offset = 0
    while offset < len(text):
        window = text[offset : offset + _WINDOW]
        found = sentencex.get_sentence_boundaries("en", window)
        ends = [len(window[: sentence["end_index"]].rstrip()) for sentence in found[:-1]]
        yield from (offset + end for end in ends if end)
        if offset + _WINDOW >= len(text):
            return
        offset += max([_WINDOW // 2, *ends])
