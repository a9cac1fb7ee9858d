"""The local verifier's answers, kept in the store so that each distinct pair is computed once."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from functools import lru_cache, partial
from typing import Any

from pentad.judges.entailment.local import LocalVerifier
from pentad.model.support import Pair, Support
from pentad.store.engine.statements import chunks
from pentad.store.scoring.judge_cache import cache_replies, cached_replies
from pentad.text.masking import digest
from pentad.workspace import Workspace

PAIRS_PER_COMMIT = 32  # the most that an interruption loses of one run

digest_of_text = lru_cache(maxsize=1024)(digest)  # many claims cite one long source


@lru_cache(maxsize=64)
def _digest_of_sources(sources: tuple[str, ...]) -> str:
    return digest(list(map(digest_of_text, sources)))


class CachedVerifier:
    """For use on one event loop at a time."""

    def __init__(self, workspace: Workspace, local: LocalVerifier) -> None:
        self.local = local
        self._store, self._project_id = workspace.store, workspace.project_id
        self._recalls = workspace.meter is None
        self._computing: dict[str, asyncio.Event] = {}

    @property
    def name(self) -> str:
        return self.local.name

    def key_of(self, pair: Pair) -> str:
        said = [pair.claim, pair.question, pair.lead, pair.short_answer]
        around = pair.context and [_digest_of_sources(pair.context.sources), pair.context.claims]
        return digest([self.name, said, _digest_of_sources(pair.sources), around])

    async def missing(self, pairs: Iterable[Pair]) -> dict[str, Pair]:
        """Those that are yet to be computed, by key."""
        by_key = {self.key_of(pair): pair for pair in pairs}
        kept = await self._recall(by_key)
        return {key: pair for key, pair in by_key.items() if key not in kept}

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        keys = [self.key_of(pair) for pair in pairs]
        answers: dict[str, Support] = {}
        for some in chunks(dict(zip(keys, pairs, strict=True)).items(), PAIRS_PER_COMMIT):
            answers |= await self._check_alone(dict(some))
        return [replace(answers[key]) for key in keys]

    async def _check_alone(self, pairs: dict[str, Pair]) -> dict[str, Support]:
        """Callers with a pair in common take turns, so that the later one finds it cached."""
        while other := next(filter(None, map(self._computing.get, pairs)), None):
            await other.wait()
        done = asyncio.Event()
        self._computing |= dict.fromkeys(pairs, done)
        try:
            answers = {key: _restored(kept) for key, kept in (await self._recall(pairs)).items()}
            if new := [key for key in pairs if key not in answers]:
                computed = await self.local.check([pairs[key] for key in new])
                answers |= zip(new, computed, strict=True)
                replies = {key: asdict(answers[key]) for key in new}
                keep = partial(cache_replies, project_id=self._project_id, replies=replies)
                await self._store.awrite(keep)
            return answers
        finally:
            for key in pairs:
                del self._computing[key]
            done.set()

    async def _recall(self, keys: Iterable[str]) -> dict[str, Any]:
        if not self._recalls:
            return {}
        return await self._store.aread(lambda tx: cached_replies(tx, self._project_id, keys))


def _restored(kept: dict[str, Any]) -> Support:
    listed: dict[str, Any] = {
        name: list(map(tuple, kept[name])) for name in ("evidence", "unsupported")
    }
    return Support(**{**kept, **listed})
