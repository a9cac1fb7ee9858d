"""What the user is told before a check of claims, and after it."""

import asyncio
import heapq
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain

from pentad.judges.entailment.local import core_count
from pentad.judges.judge import Judge
from pentad.judges.pairs import in_groups
from pentad.judges.verifiers import JudgeVerifier, model_family, stages_of
from pentad.metrics.grounding.brief import Brief
from pentad.metrics.grounding.hops import chained_claims
from pentad.model.errors import VerifierUnavailable
from pentad.model.progress import Progress
from pentad.model.run import Run
from pentad.model.support import Pair, Verifier
from pentad.text.wording import counted
from pentad.verification.pair_cache import CachedVerifier

WORTH_SAYING_SECONDS = 5.0
WORTH_SAMPLING_SECONDS = 120.0
_SECONDS_PER_JUDGE_CALL = 3.0
_PAIRS_PER_LOOKUP = 500
_WORTH_TIMING = 5000  # of effort; less takes a few seconds on any machine
_TIMED_PER_CORE = 4
_LANGUAGES = {
    "ja": "in Japanese",
    "zh": "in Chinese",
    "en": "in English",
    "ko": "in Korean",
    "mixed": "in another language than their sources",
}


class Workload:
    """The distinct pairs that a verifier has yet to answer, and the time that they will take."""

    def __init__(self, verifier: Verifier, splitter: Judge | None = None) -> None:
        self.claims = 0
        self._splitter = splitter
        self._first, self._last = stages_of(verifier)[0], stages_of(verifier)[-1]
        self._waiting: list[Pair] = []
        self._seen: set[object] = set()
        self._seconds = self._effort = 0.0
        self._timed: list[tuple[str, list[Pair]]] = []  # a fair sample, by its keys
        self._runs = self._kin = self._chained = 0

    async def add_run(self, run: Run, brief: Brief) -> None:
        self.claims += len(brief.claims)
        self._runs += 1
        self._chained += len(chained_claims(brief)) if self._splitter else 0
        if isinstance(self._last, JudgeVerifier) and (family := model_family(self._last.name)):
            self._kin += family == model_family(run.model_name)
        await self.add(brief.likely_pairs())

    async def add(self, pairs: Iterable[Pair]) -> None:
        self._waiting += pairs
        if len(self._waiting) >= _PAIRS_PER_LOOKUP:
            await self._look_up()

    async def _look_up(self) -> None:
        pairs, self._waiting, before = self._waiting, [], len(self._seen)
        if isinstance(self._first, CachedVerifier):
            missing = await self._first.missing(pairs)
            new = [pair for key, pair in missing.items() if key not in self._seen]
            self._seen.update(missing)
            self._effort += self._first.local.effort(new)
            keyed = [(self._first.key_of(group[0]), group) for group in in_groups(new)]
            wanted = _TIMED_PER_CORE * core_count() + 1
            self._timed = heapq.nsmallest(wanted, self._timed + keyed, key=lambda entry: entry[0])
        elif isinstance(self._first, JudgeVerifier):
            self._seen.update(map(hash, pairs))
            config = self._first.judge.config
            each = _SECONDS_PER_JUDGE_CALL / config.concurrency
            each = (
                max(each, 60 / config.requests_per_minute) if config.requests_per_minute else each
            )
            self._seconds += (len(self._seen) - before) * each

    async def _time_a_sample(self, verifier: CachedVerifier) -> None:
        """On this machine, as busy as it is. The answers are kept, so nothing is spent twice."""
        first, *others = (group for _, group in self._timed)
        sample = list(chain.from_iterable(others))
        with suppress(VerifierUnavailable):  # the check itself will say so
            await verifier.check(first[:1])  # which loads the model
            started = time.monotonic()
            await asyncio.gather(*map(verifier.check, others))
            if effort := verifier.local.effort(sample):
                self._seconds = (time.monotonic() - started) * (self._effort / effort - 1)

    async def announce(self, progress: Progress) -> None:
        await self._look_up()
        if isinstance(self._first, CachedVerifier) and self._effort >= _WORTH_TIMING:
            await self._time_a_sample(self._first)
        if self._seconds >= WORTH_SAYING_SECONDS:
            message = (
                f"Checking about {len(self._seen):,} pairs of claim and source: "
                f"roughly {_duration(self._seconds)}. If it is stopped, run it again to resume."
            )
            if self._seconds >= WORTH_SAMPLING_SECONDS and self._runs > 1:
                message += f" --verify-sample N checks N of the {self._runs:,} runs."
            progress.say(message)
        if self._splitter and self._chained:
            sentences = counted(self._chained, "sentence")
            progress.say(f"Judge {self._splitter.name} splits {sentences} into one claim per hop.")
        if self._kin:
            progress.say(
                f"The verifier {self._last.name} is of the same model family as the author of "
                f"{counted(self._kin, 'run')}, and may share its mistakes. Choose another "
                "family, or --verifier local, for an independent check."
            )


def say_uncalibrated(progress: Progress, claims_by_language: Counter[str]) -> None:
    for language, count in claims_by_language.most_common():
        where = _LANGUAGES.get(language, "in a language other than English or Korean")
        progress.say(
            f"The verifier is not calibrated for claims {where} ({count:,} here), so its accuracy "
            "on them is unknown. Measure it with `pentad calibrate`, or use a judge as --verifier."
        )


def say_left(progress: Progress, runs: int, error: Exception | None) -> None:
    why = str(error or "They changed meanwhile.")
    then = (
        "The other figures do not need the model."
        if isinstance(error, VerifierUnavailable)
        else "Run this again to check only those."
    )
    progress.say(f"The claims of {counted(runs, 'run')} were not checked. {why} {then}")


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 5400 else f"{seconds / 3600:.1f} hours"
