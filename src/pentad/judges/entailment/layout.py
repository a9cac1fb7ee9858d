"""How claims and their evidence become an adapter's input, in training and in use alike.

    [CLS] source [SEP] source [SEP] question [CLS] lead [CLS] claim [CLS] claim … [SEP]

DeBERTa knows only relative positions, so its entailment head works at each claim's [CLS].
"""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from typing import Any

from pentad.judges.entailment.evidence import Evidence, tidy
from pentad.text.sentences import Span

CLS, SEP = 1, 2
BROAD_TOKENS = 1200  # of evidence; half as much flags a quarter to a half more clean answers
NARROW_TOKENS = 200
_QUESTION_TOKENS = 96

_SPECIAL = re.compile(r"\[(?=(?:CLS|SEP|PAD|UNK|MASK)\])|<(?=(?:/?s|pad|unk|mask)>)")
_INVISIBLE = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f]")
_WORD = re.compile(r"\S+")


def as_text(text: str) -> str:
    """A vocabulary has "[SEP]" as a word too, so no setting of the tokenizer keeps it out."""
    seen = unicodedata.normalize("NFKC", _INVISIBLE.sub("", text))
    return tidy(_SPECIAL.sub(r"\g<0> ", seen) if _SPECIAL.search(seen) else text)


def answer_is(short_answer: str) -> str:
    return f"The answer is: {short_answer}"


@dataclass(frozen=True)
class Line:
    """A claim on a sheet: the index of its [CLS], and the word that each token after it is of."""

    marker: int
    words: list[Span]


@dataclass(frozen=True)
class Sheet:
    ids: list[int]
    lines: list[Line]  # one for each claim


class Layout:
    def __init__(self, tokenizer: Any) -> None:
        def tokens(text: str) -> list[int]:
            options = {"add_special_tokens": False, "padding": None, "truncation": None}
            return list(tokenizer.encode(as_text(text), **options).ids)

        self._tokens = lru_cache(maxsize=50_000)(tokens)

    def size_of(self, sentence: str) -> int:
        return len(self._tokens(sentence))

    def sheet(self, evidence: Evidence, question: str, claims: Sequence[tuple[str, str]]) -> Sheet:
        """Each claim is its lead and its text."""
        sheet = Sheet([CLS], [])
        for _, source in groupby(evidence, key=lambda entry: entry[0]):
            sheet.ids.extend(token for _, sentence in source for token in self._tokens(sentence))
            sheet.ids.append(SEP)
        sheet.ids.extend(self._tokens(question)[-_QUESTION_TOKENS:])
        for lead, under_it in groupby(claims, key=lambda claim: claim[0]):
            if lead:
                self._write(lead, sheet.ids)
            sheet.lines.extend([self._write(text, sheet.ids) for _, text in under_it])
        sheet.ids.append(SEP)
        return sheet

    def _write(self, text: str, ids: list[int]) -> Line:
        line = Line(len(ids), [])
        ids.append(CLS)
        for word in _WORD.finditer(text):  # a word at a time, as the tokenizer gives no offsets
            ids += (tokens := self._tokens(word[0]))
            line.words.extend([word.span()] * len(tokens))
        return line
