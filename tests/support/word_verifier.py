"""A verifier whose answers can be worked out by hand, for testing the arithmetic around it."""

import re

from pentad.model.support import Support


def words(text):
    return set(re.findall(r"[^\W_]+", text.lower()))


class WordVerifier:
    """A claim is supported when each of its words occurs in the sources."""

    name = "words"

    def __init__(self, confident=True):
        self.asked = []
        self.confident = confident

    async def check(self, pairs):
        self.asked += pairs
        return [self._answer(pair) for pair in pairs]

    def _answer(self, pair):
        claim = words(pair.claim)
        supported = claim <= words(" ".join(pair.sources))
        return Support(
            supported=supported,
            confidence=float(supported),
            confident=supported or self.confident,
            evidence=[(at, text) for at, text in enumerate(pair.sources) if claim <= words(text)],
            verifier=self.name,
            language="en",
            cost_usd=0.01,
            latency_ms=2.0,
        )


def rule_by_words(call):
    """The same rule, as a reply of the fake judge."""
    if "claim" not in call.data:
        return None
    supported = words(call.data["claim"]) <= words(call.data["sources"])
    return {
        "sentences": [1],
        "verdict": "supported" if supported else "not_stated",
        "certainty": 0.9,
    }
