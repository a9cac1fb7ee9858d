"""What a calibration weighs: the model's reading, and checks on the wording of the claim."""

import math
import re
from collections.abc import Iterator, Sequence

from pentad.judges.entailment.evidence import Source
from pentad.judges.entailment.terms import terms

_LOG_ODDS_LIMIT = 9.0

_CAPITALISED = r"[A-ZÀ-ÖØ-Þ][^\W\d_]+"
# Capitalised words in a row, where the capital does not merely open a sentence.
_NAME = re.compile(rf"(?<=[^.!?:\s] )[\"“(]?({_CAPITALISED}(?: (?:of |the )*{_CAPITALISED})*)")
_WORD = re.compile(r"[^\W\d_]+")
_ACRONYM = re.compile(r"\b(?:[A-Z]\.?){2,}")
_NUMBER = re.compile(
    r"(?P<rough>\b(?:about|around|roughly|approximately|nearly|almost|over|under|than) \W?)?"
    r"(?P<number>\d[\d,.]*)"
)


def signals_of(
    claim: str, evidence: Sequence[str], sources: Sequence[Source], log_odds: float
) -> dict[str, float]:
    """All but `entailment` can only count against a claim: shared words never prove one."""
    entailment = max(-_LOG_ODDS_LIMIT, min(log_odds, _LOG_ODDS_LIMIT))
    facts = terms(" ".join([*_exact_numbers(claim), *_names(claim, " ".join(evidence))]))
    absent = {term for term in facts if not any(term in source.holding for source in sources)}
    claimed = set(terms(claim))
    nearest = max((len(claimed.intersection(terms(sentence))) for sentence in evidence), default=0)
    return {
        "entailment": entailment,
        # The model often rejects a true claim that sums up a passage, but seldom one that is
        # within a word or two of a single sentence.
        "direct_rejection": min(entailment, 0.0) if len(claimed) - nearest <= 2 else 0.0,
        "absent_facts": math.log1p(len(absent)),
        "scattered": max(0.5 - nearest / max(len(claimed), 1), 0.0),
    }


def _exact_numbers(claim: str) -> list[str]:
    """A source that gives 330 supports "over 300", so a rough number is left to the model."""
    return [found["number"] for found in _NUMBER.finditer(claim) if not found["rough"]]


def _names(claim: str, evidence: str) -> Iterator[str]:
    """Less those that the evidence abbreviates or spells out: the UN, the United Nations."""
    acronyms = {acronym.replace(".", "") for acronym in _ACRONYM.findall(evidence)}
    capitals, initials = _initials(evidence), _initials(evidence.upper())
    for name in _NAME.findall(claim):
        if _initials(name) not in acronyms:
            for word in name.split():
                # Two initials turn up by chance unless they are capitals.
                if word not in (capitals if len(word) == 2 else capitals + initials):
                    yield word


def _initials(text: str) -> str:
    return "".join(word[0] for word in _WORD.findall(text) if word[0].isupper())
