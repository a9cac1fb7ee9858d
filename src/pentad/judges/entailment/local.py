"""The verifier that needs no key. Importing it, or making one, loads no model."""

import asyncio
import hashlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

from pentad.judges.entailment.calibration import (
    Cuts,
    calibration_of,
    cuts_of,
    method_version,
    probability,
)
from pentad.judges.entailment.evidence import indexed, select_evidence, size_of
from pentad.judges.entailment.examine import ACROSS_LANGUAGES, Hearing, language_for
from pentad.judges.entailment.layout import BROAD_TOKENS, NARROW_TOKENS
from pentad.judges.entailment.models import ADAPTERS, model_for
from pentad.judges.entailment.reading import Reading
from pentad.judges.pairs import check_each, in_groups
from pentad.model.progress import Progress
from pentad.model.support import Pair, Support
from pentad.text.language import language_of
from pentad.text.masking.masks import tags_in
from pentad.text.sentences import Span

SURE_OF_SHORT_ANSWERS = 0.75  # balanced accuracy; under it, every verdict on one is unsure
_BYTES_PER_TOKEN = 4.2
_ATTENTION_TOKENS = 700  # at this length, attention costs as much as the rest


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

    def __init__(
        self, model: str | None = None, progress: Progress | None = None, *, large: bool = False
    ) -> None:
        self._setting = f"local:{model}" if model else "local-large" if large else "local"
        self._progress = progress or Progress()
        self._version = _folder_version(model) if model else ""
        self.has_adapters = not model or model in ADAPTERS

    @cached_property
    def name(self) -> str:
        return f"{self._setting}@{method_version()}{self._version}"

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        return await self._each(pairs, self._verdict)

    async def grade(self, pairs: Sequence[Pair]) -> list[Support]:
        """Whether each pair's one source, an answer, gives its `short_answer`. Needs adapters."""
        return await self._each(pairs, self._grade)

    def effort(self, pairs: Sequence[Pair]) -> float:
        """In proportion to the time that `check` takes, on any one machine."""

        def reading(claims: int, sources: Sequence[str], budget: int) -> float:
            most = int(budget * _BYTES_PER_TOKEN)
            tokens = (
                claims + min(sum(size_of(s[:most]) for s in sources), most)
            ) / _BYTES_PER_TOKEN
            return tokens * (1 + tokens / _ATTENTION_TOKENS)

        total = 0.0
        for group in in_groups(pairs):
            context = group[0].context if self.has_adapters else None
            if context:
                said = sum(size_of(text) for _, text in context.claims)
                total += reading(said, context.sources, BROAD_TOKENS)
            budget = BROAD_TOKENS if self.has_adapters and not context else NARROW_TOKENS
            alone = [pair for pair in group if not context or pair.sources != context.sources]
            total += sum(reading(size_of(pair.claim), pair.sources, budget) for pair in alone)
        return total

    async def _each(
        self, pairs: Sequence[Pair], decide: Callable[[_Stoppable, Pair], Support]
    ) -> list[Support]:
        loop, cores = asyncio.get_running_loop(), _workers(os.getpid())
        progress = _Stoppable(self._progress)

        def timed(group: list[Pair]) -> list[Support]:
            started = time.thread_time()
            answers = [decide(progress, pair) for pair in group]
            for answer in answers:
                answer.latency_ms = 1000 * (time.thread_time() - started) / len(group)
            return answers

        async def on_a_core(group: list[Pair]) -> list[Support]:
            return await loop.run_in_executor(cores, timed, group)

        try:
            return await check_each(pairs, on_a_core, core_count(), together=True)
        finally:
            progress.stopped.set()

    def _hearing(self, progress: _Stoppable, language: str) -> Hearing:
        from pentad.judges.entailment.classifier import load_classifier

        progress.raise_if_stopped()
        model = model_for(self._setting, language) or ""
        classifier = load_classifier(model, progress, self._version)
        return Hearing(classifier, cuts_of(model, language), language)

    def _verdict(self, progress: _Stoppable, pair: Pair) -> Support:
        sources = list(map(indexed, pair.sources))
        if not pair.claim.strip() or not any(source.sentences for source in sources):
            support = self._support(Reading(-math.inf), Cuts(), language_of(pair.claim))
            return replace(support, confident=bool(pair.claim.strip()), calibrated=True)
        hearing = self._hearing(progress, language_for(pair))
        reading = hearing.in_context(pair) if self.has_adapters else hearing.alone(pair)
        support = self._support(reading, hearing.cuts, hearing.language)
        masks = tags_in(pair.claim)  # the model cannot tell one from another
        if masks and not masks <= tags_in(" ".join([pair.question, *pair.sources])):
            support = replace(support, supported=False, confidence=0.0, confident=True)
        support.evidence = select_evidence([f"{pair.lead} {pair.claim}"], sources)
        if pair.short_answer:
            measured = calibration_of(self.name, hearing.language)
            support.confident &= bool(measured and measured.short_answers >= SURE_OF_SHORT_ANSWERS)
        else:
            support.is_claim = reading.claim is None or reading.claim > 0
            support.unsupported = [] if support.supported else _worst_words(reading)
        return support

    def _grade(self, progress: _Stoppable, pair: Pair) -> Support:
        languages = {language_of(text) for text in (pair.question, pair.claim, *pair.sources)}
        language = "ko" if "ko" in languages else min(languages - {"en"}, default="en")
        return self._support(self._hearing(progress, language).grade(pair), Cuts(), language)

    def _support(self, reading: Reading, cuts: Cuts, language: str) -> Support:
        supported, contradiction = reading.support >= 0, reading.contradiction
        may_have_missed = reading.excerpted and language == ACROSS_LANGUAGES
        return Support(
            supported=supported,
            confidence=probability(cuts.slope * reading.support),
            confident=supported or (reading.support < -cuts.doubt and not may_have_missed),
            contradicted=None if contradiction is None else not supported and contradiction > 0.5,
            excerpted=reading.excerpted,
            verifier=self.name,
            language=language,
            calibrated=calibration_of(self.name, language) is not None,
            cost_usd=0.0,
        )


def _worst_words(reading: Reading) -> list[Span]:
    """Those more likely unsupported than not; failing any, those nearest to it."""
    worst = max((odds for _, odds in reading.words), default=0.0)
    return sorted(word for word, odds in reading.words if odds > min(0, worst - 0.5))


def core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _workers(process_id: int) -> ThreadPoolExecutor:
    """Shared by every verifier and event loop. A forked process has to start its own."""
    return ThreadPoolExecutor(core_count(), "pentad-verifier")


def _folder_version(model: str) -> str:
    """Changes with the files of a folder, so that retraining a model retires its verdicts."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return ""
    files = sorted(path for path in (*folder.glob("*"), *folder.glob("onnx/*")) if path.is_file())
    states = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return "." + hashlib.sha256(repr(states).encode()).hexdigest()[:6]
