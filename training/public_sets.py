"""Reads the public sets in place. Their labels are their authors'; docs/verifier.md names them."""

import json
import lzma
import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from pentad.text.claims import question_in
from training.example import Claim, Example, marked_claims

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
RAGTRUTH_TASKS = ("qa", "summary", "data2txt")


def rows(name: str) -> list[dict[str, Any]]:
    with (lzma.open if name.endswith(".xz") else open)(DATA / name, "rt", encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def ragtruth(task: str) -> Iterator[Example]:
    for run in rows(f"ragtruth/{task}.jsonl"):
        marks = [(mark["start"], mark["end"]) for mark in run["metadata"]["unsupported"]]
        question = question_in(run["input"]) or ""
        claims = marked_claims(run["output"], question, marks)
        yield Example(f"ragtruth-{task}", tuple(run["sources"]), claims, question)


def single_claims(name: str, file: str) -> Iterator[Example]:
    for row in rows(f"claims/{file}.jsonl"):
        yield Example(name, tuple(row["sources"]), (Claim(row["claim"], row["supported"]),))


def several_claims(name: str) -> Iterator[Example]:
    for row in rows(f"claims/train/{name}.jsonl.xz"):
        claims = tuple(Claim(claim["text"], claim["supported"]) for claim in row["claims"])
        yield Example(name, tuple(row["sources"]), claims, row["question"])


def true_answers(name: str) -> Iterator[Example]:
    for example in several_claims(name):
        claims = marked_claims(example.claims[0].text, example.question, [])
        yield Example(name, example.sources, claims, example.question)


def edited_summaries(name: str) -> Iterator[Example]:
    """Where an edit made a summary false, the changed words are the marks."""
    for row in rows(f"claims/train/{name}.jsonl.xz"):
        (claim,), sources = row["claims"], tuple(row["sources"])
        words = list(re.finditer(r"\S+", claim["text"]))
        changes = SequenceMatcher(None, claim["original"].split(), [word[0] for word in words])
        marks = [
            (words[first].start(), words[last - 1].end())
            for kind, _, _, first, last in changes.get_opcodes()
            if kind in ("replace", "insert") and not claim["supported"]
        ]
        if claim["supported"] or marks:
            yield Example(name, sources, marked_claims(claim["text"], "", marks))
        if name == "bump":
            yield Example(name, sources, marked_claims(claim["original"], "", []))
