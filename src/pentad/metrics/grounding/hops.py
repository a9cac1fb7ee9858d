"""A judge splits sentences that chain several facts, so that each hop is checked alone."""

import asyncio
import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, Field, create_model

from pentad.judges.judge import Judge, Prompt
from pentad.metrics.grounding.brief import Brief
from pentad.text.claims import Statement, without_repeats
from pentad.text.terms import terms

_SENTENCES_PER_CALL = 20
_LONGEST_SINGLE_FACT = 14  # words
_KEPT_TERMS = 0.6  # a split that loses more of the sentence has changed what it says
_JOINS_FACTS = re.compile(
    r"\b(?:which|who|whose|whom|where|that|when|and|but|while|because)\b|[,;?]|['’]s "
    r"|[가-힣](?:고|며|지만|면서|던|[하되있르나]는|[난한된]) "
)
_INSTRUCTIONS = """\
Each numbered sentence comes from an answer to the question. Rewrite each one as the facts that \
it asserts, one for each step of its reasoning. "The film that won in 1994 was shot in Ohio" \
asserts that a film won in 1994, and that the same film was shot in Ohio.
Every fact must be understood alone: use the name for a pronoun or a description wherever the \
sentences give that name. Add nothing that they do not say, leave nothing out, correct nothing, \
and keep their language. A sentence with one fact stays as it is. A question followed by its \
answer becomes what that answer asserts.
Reply with one entry for each sentence, in order."""


class _Split(BaseModel):
    facts: list[str]


@lru_cache(maxsize=_SENTENCES_PER_CALL)
def _reply_for(count: int) -> Any:
    exactly = Field(min_length=count, max_length=count)
    return create_model("Sentences", sentences=(list[_Split], exactly))


def chained_claims(brief: Brief) -> list[Statement]:
    """Those that may hold several facts. Only these are worth a judge's time."""
    claims = brief.claims if brief.may_split else []
    return [claim for claim in claims if _may_chain(claim) and brief.rests_on(claim)]


def _may_chain(claim: Statement) -> bool:
    long = len(claim.text.split()) > _LONGEST_SINGLE_FACT
    return long or len(claim.cited_ids) > 1 or _JOINS_FACTS.search(claim.text) is not None


async def split_hops(brief: Brief, judge: Judge) -> Brief:
    """Each hop keeps its sentence's citations. Raises JudgeError."""
    chained = chained_claims(brief)
    calls = (
        _split(chained[start : start + _SENTENCES_PER_CALL], brief.question, judge)
        for start in range(0, len(chained), _SENTENCES_PER_CALL)
    )
    hops = {id_: parts for split in await asyncio.gather(*calls) for id_, parts in split.items()}
    claims = [hop for claim in brief.claims for hop in hops.get(claim.claim_id, [replace(claim)])]
    return replace(brief, claims=without_repeats(claims))


async def _split(
    claims: list[Statement], question: str, judge: Judge
) -> dict[str, list[Statement]]:
    numbered = "\n".join(f"{n}. {claim.text}" for n, claim in enumerate(claims, start=1))
    prompt = Prompt(_INSTRUCTIONS, {"question": question or None, "sentences": numbered})
    reply = await judge.ask(prompt, _reply_for(len(claims)))
    return {
        claim.claim_id: _hops(claim, facts)
        for claim, split in zip(claims, reply.sentences, strict=True)
        if _says_the_same(claim.text, facts := [f.strip() for f in split.facts if f.strip()])
    }


def _says_the_same(sentence: str, facts: list[str]) -> bool:
    said = set(terms(sentence))
    return bool(facts) and len(said & set(terms(" ".join(facts)))) >= _KEPT_TERMS * len(said)


def _hops(claim: Statement, facts: list[str]) -> list[Statement]:
    if len(facts) == 1:
        return [replace(claim, text=facts[0], short_answer="")]
    return [
        replace(
            claim,
            text=fact,
            short_answer="",
            claim_id=f"{claim.claim_id}.{number}",
            part_of=claim.claim_id,
            repeats=claim.repeats if number == 1 else 0,
        )
        for number, fact in enumerate(facts, start=1)
    ]
