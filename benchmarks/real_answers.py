"""Labelled answers, and what the command line makes of them. For the verifier's benchmarks."""

import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pentad.text.sentences import Span, overlaps, sentence_spans
from training.markup import Exchange, exchanges
from training.public_sets import rows

Row = dict[str, Any]
_TABLE_RULE = re.compile(r"\s*\|?\s*:?-{2,}")


@dataclass(frozen=True)
class Answer:
    run: Row  # as `pentad eval` reads it
    marks: tuple[Span, ...]  # what the labels call unsupported
    asides: tuple[Span, ...] = ()

    def sentences(self) -> Iterator[Span]:
        """By the labels' own unit, so that leaving a claim out cannot flatter pentad."""
        text = self.run["output"]
        for start, end in sentence_spans(text):
            middle = (start + end) // 2
            is_aside = overlaps((middle, middle + 1), self.asides) or _TABLE_RULE.match(text, end)
            if re.search(r"\w\w|[가-힣]", text[start:end]) and not is_aside:
                yield start, end


def ragtruth(task: str) -> list[Answer]:
    return [
        Answer(run, tuple((mark["start"], mark["end"]) for mark in run["metadata"]["unsupported"]))
        for run in rows(f"ragtruth/test/{task}.jsonl")
    ]


def chat(folder: Path, names: str, *, korean: bool | None = None) -> list[Answer]:
    """Each answer wholly true, then twice with half of its choices false: each choice once."""
    answers = []
    for number, exchange in enumerate(exchanges(folder, names)):
        flips = random.Random(number).choices([True, False], k=200)
        plans = ([False] * 200, flips, [not flip for flip in flips])
        for spelled in dict.fromkeys(map(exchange.spelled, plans)):
            if korean in (None, exchange.is_korean):
                answers.append(
                    Answer(_run(exchange, spelled.answer), spelled.marks, spelled.asides)
                )
    return answers


def _run(exchange: Exchange, answer: str) -> Row:
    return {"input": exchange.question, "output": answer, "sources": list(exchange.sources)}


def pentad(*arguments: object, folder: str, source: Path | None = None) -> Any:
    """The JSON that a command prints. `source` is another version's package to run instead."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PENTAD_")}
    done = subprocess.run(
        [sys.executable, "-m", "pentad", *map(str, arguments), "--json"],
        cwd=folder,
        env=environment | ({"PYTHONPATH": str(source)} if source else {}),
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(done.stdout)


def written(folder: str, runs: Iterable[Row]) -> str:
    numbered = (run | {"task_id": str(number)} for number, run in enumerate(runs))
    Path(folder, "runs.jsonl").write_text("".join(json.dumps(run) + "\n" for run in numbered))
    return "runs.jsonl"


def evaluated(
    answers: list[Answer], verifier: str, source: Path | None = None
) -> tuple[Row, list[list[Row]]]:
    """The board, and each answer's verdicts."""
    with tempfile.TemporaryDirectory() as folder:
        file = written(folder, (answer.run for answer in answers))
        board = pentad("eval", file, "--verifier", verifier, folder=folder, source=source)
        verdicts: list[list[Row]] = [[] for _ in answers]
        for claim in pentad("claims", "--all", folder=folder, source=source):
            verdicts[int(claim["task_id"])].append(claim)
    return board, verdicts
