"""Reads the examples that were written for this project. written/README.md has their format."""

import json
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from pentad.text.sentences import Span

WRITTEN = Path(__file__).with_name("written")
HELD_OUT = WRITTEN / "held-out"

_MARKUP = re.compile(r"<<(.*?)>>|\{\{([^{}]*?)\|([^{}]*?)\}\}", re.DOTALL)


@dataclass(frozen=True)
class Spelled:
    """One way to read an exchange's choices."""

    answer: str
    marks: tuple[Span, ...]  # the false stretches
    asides: tuple[Span, ...]


@dataclass(frozen=True)
class Exchange:
    sources: tuple[str, ...]
    question: str
    markup: str

    @property
    def is_korean(self) -> bool:
        return is_korean(self.question)

    def spelled(self, falsify: Iterable[bool]) -> Spelled:
        choices = iter(falsify)
        text, place = "", 0
        marks: list[Span] = []
        asides: list[Span] = []
        for found in _MARKUP.finditer(self.markup):
            text, place = text + self.markup[place : found.start()], found.end()
            aside, true, false = found.groups()
            if aside is not None:
                asides.append((len(text), len(text := text + aside)))
            elif not next(choices):
                text += true
            elif false.strip():
                marks.append((len(text), len(text := text + false)))
            else:  # something is left out, so the words on both sides are at fault
                marks.append((len(text) - 1, len(text := text + false) + 1))
        return Spelled(text + self.markup[place:], tuple(marks), tuple(asides))

    def opposites(self, rng: random.Random) -> list[Spelled]:
        """Two readings, so that each choice is false in just one. One is often wholly true."""
        share = rng.choice([0, 0.25, 0.5, 0.5])
        flips = [rng.random() < share for _ in range(self.markup.count("{{"))]
        return [self.spelled(flips), self.spelled(not flip for flip in flips)]


def is_korean(text: str) -> bool:
    return re.search("[가-힣]", text) is not None


def exchanges(folder: Path, names: str = "*") -> Iterator[Exchange]:
    for path in sorted(folder.glob(f"{names}.txt")):
        for block in re.split(r"(?m)^===.*\n", path.read_text("utf-8"))[1:]:
            parts = re.split(r"(?m)^([SQA]): ?", block)[1:]
            fields = list(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
            sources = tuple(text for kind, text in fields if kind == "S")
            for (kind, question), (following, answer) in pairwise(fields):
                if (kind, following) == ("Q", "A"):
                    yield Exchange(sources, question, answer)


def graded_answers(folder: Path) -> Iterator[tuple[str, str, str, bool]]:
    """Question, answer, reference, and whether the answer is right."""
    for path in sorted(folder.glob("grading*.jsonl")):
        for row in map(json.loads, path.read_text("utf-8").splitlines()):
            for verdict in ("right", "wrong"):
                for answer in row[verdict]:
                    yield row["input"], answer, row["expected"], verdict == "right"
