"""Lays examples out as the verifier does, and takes one pass of gradient steps over them."""

import random
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pentad.judges.entailment.evidence import indexed, select_evidence
from pentad.judges.entailment.layout import Layout, Sheet
from pentad.text.sentences import overlaps
from training.example import Claim, Example
from training.network import Network

_UNKNOWN = -1.0
_LONGEST_SHEET = 1700
_TOKENS_PER_BATCH = 1000
_BATCHES_PER_STEP = 4  # of different lengths, and so of different kinds
_WARM_UP_STEPS = 40


@dataclass(frozen=True)
class Lesson:
    sheet: Sheet
    claims: tuple[Claim, ...]


def lessons(examples: Iterator[Example], layout: Layout, tokens: float) -> Iterator[Lesson]:
    while tokens > 0:
        example = next(examples)
        evidence = select_evidence(
            [f"{claim.lead} {claim.text}" for claim in example.claims],
            list(map(indexed, example.sources)),
            example.budget,
            layout.size_of,
            fill=True,
        )
        sheet = layout.sheet(evidence, example.question, [(c.lead, c.text) for c in example.claims])
        if len(sheet.ids) <= _LONGEST_SHEET:
            tokens -= len(sheet.ids)
            yield Lesson(sheet, example.claims)


def fit(
    network: Network, given: list[Lesson], rate: float, rng: random.Random, save: Callable[[], None]
) -> None:
    """The rate falls to zero by the last step."""
    batches = list(_batches(given, rng))
    rng.shuffle(batches)
    steps, began, losses = len(batches) // _BATCHES_PER_STEP, time.monotonic(), []
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.01, fused=True)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = rate * min((step + 1) / _WARM_UP_STEPS, 1 - step / steps)
        for batch in batches[step::steps][:_BATCHES_PER_STEP]:
            loss = _loss(network, batch)
            loss.backward()
            losses.append(loss.item())
        torch.nn.utils.clip_grad_norm_(network.parameters(), _BATCHES_PER_STEP)
        optimiser.step()
        optimiser.zero_grad()
        if step % 50 == 9 or step == steps - 1:
            minutes, mean = (time.monotonic() - began) / 60, np.mean(losses[-200:])
            print(f"step {step + 1} of {steps}: loss {mean:.3f}, {minutes:.1f} min", flush=True)
            save()


def _batches(given: list[Lesson], rng: random.Random) -> Iterator[list[Lesson]]:
    batch: list[Lesson] = []
    for lesson in sorted(given, key=lambda each: len(each.sheet.ids) * rng.uniform(1, 1.05)):
        if batch and (len(batch) + 0.5) * len(lesson.sheet.ids) > _TOKENS_PER_BATCH:
            yield batch
            batch = []
        batch.append(lesson)
    yield batch


def _loss(network: Network, batch: list[Lesson]) -> Tensor:
    width = -(-max(len(lesson.sheet.ids) for lesson in batch) // 16) * 16  # few shapes are quicker
    lines = [
        (row, line, claim)
        for row, lesson in enumerate(batch)
        for line, claim in zip(lesson.sheet.lines, lesson.claims, strict=True)
    ]
    ids = np.array([lesson.sheet.ids + [0] * (width - len(lesson.sheet.ids)) for lesson in batch])
    words = np.full(ids.shape, _UNKNOWN, np.float32)
    inside = np.zeros((len(lines), width), bool)
    for at, (row, line, claim) in enumerate(lines):
        tokens = slice(line.marker + 1, line.marker + 1 + len(line.words))
        inside[at, tokens] = True
        if claim.marks or claim.supported:
            words[row, tokens] = [overlaps(word, claim.marks) for word in line.words]

    def tensor(values: object) -> Tensor:
        return torch.as_tensor(values, device=network.rows.device)

    def labels(name: str) -> Tensor:
        given = (getattr(claim, name) for _, _, claim in lines)
        return tensor([_UNKNOWN if label is None else float(label) for label in given])

    rows, markers = [row for row, _, _ in lines], [line.marker for _, line, _ in lines]
    supported, is_claim, unsupported = network(*map(tensor, (ids, rows, markers, inside)))
    return (
        _known_loss(supported, labels("supported"), 1.0)
        + 0.5 * _known_loss(is_claim, labels("is_claim"), 1.0)
        + 2 * _known_loss(unsupported, tensor(words), 1 + tensor(words))
    )


def _known_loss(logits: Tensor, labels: Tensor, weight: Tensor | float) -> Tensor:
    weights = weight * (labels >= 0)
    total = functional.binary_cross_entropy_with_logits(
        logits, labels.clamp(0.01, 0.99), weights, reduction="sum"
    )
    return total / weights.sum().clamp(min=8)
