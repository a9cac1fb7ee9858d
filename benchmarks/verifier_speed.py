"""The local verifier beside transformers in fp32: same model, same pairs, same number of threads.

pentad is timed on whole pairs, evidence selection included. transformers is handed the evidence
that pentad chose. The target is against one pair at a time; length-sorted batches of 8 are timed
too. Loading is outside all timings. A decision has changed when the calibration gives another
verdict on transformers' output than on pentad's. The last figures are for a 1 MB source.

The gain rests on the processor's int8 instructions. Without VNNI, on an EPYC with AVX2 alone, it is
about 2.4 times in English, which misses the target, and 5.7 times in Korean.
"""

import asyncio
import json
import os
import subprocess
import time
from collections.abc import Iterator

from benchmarks.harness import Measurement, main, peer_python
from benchmarks.verifier_accuracy import SETS, labelled_rows
from pentad.judges.entailment.calibration import calibration_of
from pentad.judges.entailment.examine import Reading, examine
from pentad.judges.entailment.files import find_model
from pentad.judges.entailment.local import LocalVerifier, core_count
from pentad.judges.entailment.models import default_model
from pentad.model.progress import Progress
from pentad.model.support import Pair, Support

PAIRS = {"en": 100, "ko": 100}

PEER = """
import json, sys, time, torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

job = json.load(sys.stdin)
torch.set_num_threads(job["threads"])
tokenizer = AutoTokenizer.from_pretrained(job["folder"])
model = AutoModelForSequenceClassification.from_pretrained(job["folder"], dtype=torch.float32)
entailment = model.config.label2id["entailment"]

@torch.inference_mode()
def run(pairs, size):
    order = sorted(range(len(pairs)), key=lambda i: sum(map(len, pairs[i])))
    started, log_odds = time.perf_counter(), [None] * len(pairs)
    for first in range(0, len(order), size):
        batch = order[first : first + size]
        evidence, claims = zip(*(pairs[i] for i in batch))
        tokens = tokenizer(list(evidence), list(claims), padding=True, return_tensors="pt")
        for i, shares in zip(batch, model(**tokens).logits.double().softmax(1)):
            log_odds[i] = shares[entailment].logit().item()
    return time.perf_counter() - started, log_odds

run(job["pairs"][:1], 1)
cpu = time.process_time()
seconds, log_odds = run(job["pairs"], 1)
cpu = time.process_time() - cpu
print(json.dumps([seconds, cpu, run(job["pairs"], 8)[0], log_odds]))
"""


def timed(verifier: LocalVerifier, pairs: list[Pair]) -> tuple[float, list[Support]]:
    started = time.perf_counter()
    answers = asyncio.run(verifier.check(pairs))
    return time.perf_counter() - started, answers


def run_peer(model: str, texts: list[tuple[str, str]]) -> tuple[float, float, float, list[float]]:
    """Seconds and CPU seconds one pair at a time, seconds in batches, and each pair's log-odds."""
    python = peer_python("transformers", "torch==2.13.0", "transformers")
    folder, _ = find_model(model, Progress())
    done = subprocess.run(
        [python, "-c", PEER],
        input=json.dumps({"folder": str(folder), "threads": core_count(), "pairs": texts}),
        env=os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return tuple(json.loads(done.stdout))


def beside_transformers(language: str, count: int) -> Iterator[Measurement]:
    model = default_model(language)
    verifier = LocalVerifier(model)
    pairs = [row.pair for row in labelled_rows(language, max(count // len(SETS[language]), 2))]
    timed(verifier, [Pair("It is open.", ("It is open.",))])
    cpu = time.process_time()
    seconds, answers = timed(verifier, pairs)
    cpu = time.process_time() - cpu
    texts = [
        (" ".join(sentence for _, sentence in answer.evidence), " ".join(pair.claim.split()))
        for pair, answer in zip(pairs, answers, strict=True)
    ]
    peer_seconds, peer_cpu, batched_seconds, log_odds = run_peer(model, texts)

    calibration = calibration_of(verifier.name, language)
    assert calibration
    changed = 0
    for pair, answer, theirs in zip(pairs, answers, log_odds, strict=True):
        (part,) = examine(pair, lambda *_, theirs=theirs: Reading(theirs, None))
        changed += answer.supported != (calibration.confidence(part.signals) >= 0.5)

    name = f"Verifier, {language}, {len(pairs)} pairs on {core_count()} threads"
    yield Measurement(f"{name}: pentad", len(pairs) / seconds, "pairs/s")
    yield Measurement(f"{name}: transformers fp32", len(pairs) / peer_seconds, "pairs/s")
    yield Measurement(f"{name}: speed-up", peer_seconds / seconds, "×", at_least=3)
    yield Measurement(f"{name}: speed-up in CPU time", peer_cpu / cpu, "×")
    yield Measurement(f"{name}: speed-up over batches of 8", batched_seconds / seconds, "×")
    yield Measurement(f"{name}: decisions changed", 100 * changed / len(pairs), "%", at_most=2)
    yield Measurement(f"{name}: estimated over actual", verifier.estimate_seconds(pairs) / seconds)


def long_sources() -> Iterator[Measurement]:
    rows = labelled_rows("en")
    text = "\n".join(source for row in rows for source in row.pair.sources)
    seconds = {
        size: timed(LocalVerifier(), [Pair(rows[0].pair.claim, (text[:size],))])[0]
        for size in (100_000, 1_000_000)
    }
    yield Measurement("Verifier, one claim against a 1 MB source", seconds[1_000_000], "s")
    growth = seconds[1_000_000] / seconds[100_000]
    yield Measurement("Verifier, time for 1 MB over time for 0.1 MB", growth, "×", at_most=12)


def measure(scale: float) -> Iterator[Measurement]:
    for language, count in PAIRS.items():
        yield from beside_transformers(language, round(count * scale))
    yield from long_sources()


if __name__ == "__main__":
    main(measure)
