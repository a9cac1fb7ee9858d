"""Checks on a claim's wording, which catch what an entailment model lets through."""

import re
from collections.abc import Sequence

from pentad.judges.entailment.evidence import Source
from pentad.judges.entailment.terms import terms

# A capital that does not merely open a sentence.
_NAME = re.compile(r"(?<=[^.!?:\s] )[\"“(]?([A-ZÀ-ÖØ-Þ][^\W\d_]+)")
_NUMBER = re.compile(r"\d[\d,.]*")


def wording_signals(claim: str, evidence: str, sources: Sequence[Source]) -> dict[str, float]:
    def is_absent(term: str) -> bool:
        return not any(term in source.holding for source in sources)

    def any_absent(pattern: re.Pattern[str]) -> float:
        return float(any(map(is_absent, terms(" ".join(pattern.findall(claim))))))

    claimed = set(terms(claim))
    return {
        "overlap": len(claimed.intersection(terms(evidence))) / max(len(claimed), 1),
        "absent_number": any_absent(_NUMBER),
        "absent_name": any_absent(_NAME),
    }
