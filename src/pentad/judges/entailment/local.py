"""The verifier that needs no key. Importing it, or making one, loads no model."""

import asyncio
import hashlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path

from pentad.judges.entailment.calibration import calibration_of, method_version, probability
from pentad.judges.entailment.evidence import EVIDENCE_BYTES
from pentad.judges.entailment.examine import CLAIM_BYTES, Examination, Reading, examine
from pentad.judges.entailment.models import default_model
from pentad.judges.pairs import check_each
from pentad.model.progress import Progress
from pentad.model.support import Pair, Support
from pentad.text.language import language_of

_UNCALIBRATED_CONFIDENT_BELOW = 0.02
_SECONDS_PER_BYTE_READ = 0.00035  # a base-size model on one ordinary core
_SECONDS_PER_BYTE_INDEXED = 1.5e-6


class _Stoppable(Progress):
    """Ends a worker's download or check once nobody waits for it, so that Ctrl-C exits promptly."""

    def __init__(self, shown: Progress) -> None:
        self._shown = shown
        self.stopped = threading.Event()

    def raise_if_stopped(self) -> None:
        if self.stopped.is_set():
            raise asyncio.CancelledError

    def say(self, message: str) -> None:
        self.raise_if_stopped()
        self._shown.say(message)

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        with self._shown.task(label, total) as advance:

            def step(steps: int) -> None:
                self.raise_if_stopped()
                advance(steps)

            yield step


class LocalVerifier:
    """`model` is a hub name or a folder. Without one, each language gets its own default."""

    def __init__(self, model: str | None = None, progress: Progress | None = None) -> None:
        self._model = model or None
        self._progress = progress or Progress()
        self._version = _folder_version(model) if model else ""

    @cached_property
    def name(self) -> str:
        if self._model is None:
            return f"local@{method_version()}"
        return f"local:{self._model}@{method_version()}{self._version}"

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        loop, cores = asyncio.get_running_loop(), _workers(os.getpid())
        progress = _Stoppable(self._progress)

        async def on_a_core(pair: Pair) -> Support:
            return await loop.run_in_executor(cores, self._check, progress, pair)

        try:
            return await check_each(pairs, on_a_core, core_count())
        finally:
            progress.stopped.set()

    def estimate_seconds(self, pairs: Sequence[Pair]) -> float:
        """Roughly how long `check` takes on an idle machine, once the model is on it."""
        distinct, read = set(pairs), 0
        for pair in distinct:
            claim = _bytes_in(pair.claim)
            parts = 1 if claim <= CLAIM_BYTES else claim // 150
            evidence = sum(_bytes_in(source[:EVIDENCE_BYTES]) for source in pair.sources)
            read += claim + parts * (min(evidence, EVIDENCE_BYTES) + 60)
        indexed = sum(map(len, {source for pair in distinct for source in pair.sources}))
        heavier = 3.5 if "large" in (self._model or "").lower() else 1.0
        cores = max(min(core_count(), len(distinct)), 1)
        return read * heavier * _SECONDS_PER_BYTE_READ / cores + indexed * _SECONDS_PER_BYTE_INDEXED

    def _check(self, progress: _Stoppable, pair: Pair) -> Support:
        started = time.thread_time()
        verdicts = [self._verdict(part) for part in examine(pair, partial(self._read, progress))]
        if verdicts:
            support = min(verdicts, key=lambda verdict: verdict.confidence)
        else:
            support = Support(
                supported=False,
                confidence=0.0,
                confident=bool(pair.claim.strip()),
                verifier=self.name,
                language=language_of(pair.claim),
            )
        support.cost_usd = 0.0
        support.latency_ms = 1000 * (time.thread_time() - started)
        return support

    def _read(
        self, progress: _Stoppable, language: str, evidence: str, claim: str
    ) -> Reading | None:
        from pentad.judges.entailment.classifier import load_classifier

        progress.raise_if_stopped()
        model = self._model or default_model(language)
        return load_classifier(model, progress, self._version).read(evidence, claim)

    def _verdict(self, part: Examination) -> Support:
        calibration = calibration_of(self.name, part.language)
        if calibration:
            confidence, limit = calibration.confidence(part.signals), calibration.confident_below
        else:
            confidence, limit = probability(part.reading.entailment), _UNCALIBRATED_CONFIDENT_BELOW
        supported, contradiction = confidence >= 0.5, part.reading.contradiction
        return Support(
            supported=supported,
            confidence=confidence,
            confident=supported or (part.thorough and confidence < limit),
            contradicted=None if contradiction is None else not supported and contradiction > 0.5,
            evidence=part.evidence,
            verifier=self.name,
            language=part.language,
            calibrated=calibration is not None,
        )


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _workers(process_id: int) -> ThreadPoolExecutor:
    """Shared by every verifier and event loop. A forked process has to start its own."""
    return ThreadPoolExecutor(core_count(), "pentad-verifier")


def _bytes_in(text: str) -> int:
    return len(text.encode(errors="replace"))


def _folder_version(model: str) -> str:
    """Changes with the files of a folder, so that retraining a model retires its verdicts."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return ""
    files = sorted(path for path in (*folder.glob("*"), *folder.glob("onnx/*")) if path.is_file())
    states = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return "." + hashlib.sha256(repr(states).encode()).hexdigest()[:6]
