"""Verifiers by name: the local model, an LLM judge, or the one followed by the other."""

import asyncio
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from pentad.judges.entailment.evidence import fits, indexed, select_evidence
from pentad.judges.entailment.local import LocalVerifier
from pentad.judges.entailment.models import ADAPTERS
from pentad.judges.judge import Prompt
from pentad.judges.llm import LlmJudge
from pentad.judges.pairs import check_each
from pentad.model.errors import InputError
from pentad.model.progress import Progress
from pentad.model.support import Pair, Support, Verifier
from pentad.model.usage import whole_sum
from pentad.text.language import language_of

JUDGE_EVIDENCE_BYTES = 24_000  # about 6,000 tokens; longer sources are searched for the claim
SURE_ABOVE = 0.7  # the local model's acceptances under this go to the second stage

_FORMS = (
    "A verifier is local, local-large, local:HUB_NAME_OR_FOLDER, a judge, local+JUDGE, or none."
)
_INSTRUCTIONS = """\
Decide whether the sources, and nothing that you know besides, bear out the claim.
- supported: every part of the claim is stated in the sources or follows directly from them.
- contradicted: the sources state something that cannot be true together with the claim.
- not_stated: any part of the claim is missing from them, however likely it is.
- no_claim: it asserts no fact, like a greeting, an offer, a refusal or a remark on the sources.
Names, numbers, dates and relations must match: working in a city is not being born there. A claim \
that is a question followed by an answer says that this is the right answer. The question and the \
heading, where given, only say what the claim is about.
Give the numbers of the sentences that decided it, then the verdict, then how likely it is that \
your verdict is right."""
_FAMILIES = {
    "gpt": r"gpt|(?<![a-z\d])o[1-9](?!\d)|codex",
    "claude": "claude|sonnet|opus|haiku",
    "gemini": "gemini|gemma",
    "mistral": "m[ai][sx]tral|magistral|codestral",
    **{name: name for name in ("deepseek", "qwen", "grok", "exaone", "kimi", "glm", "solar")},
    "llama": "(?<!o)llama",
    "phi": r"\bphi-?\d",
}


class _Ruling(BaseModel):
    sentences: list[int]
    verdict: Literal["supported", "contradicted", "not_stated", "no_claim"]
    certainty: Annotated[float, Field(ge=0, le=1)]


class JudgeVerifier:
    """Evidence is given by sentence number, so a judge cannot quote what is not there."""

    def __init__(self, judge: LlmJudge) -> None:
        self.judge = judge

    @property
    def name(self) -> str:
        return self.judge.name

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        async def each(group: list[Pair]) -> list[Support]:
            return [await self._check(pair) for pair in group]

        return await check_each(pairs, each, self.judge.config.concurrency)

    async def _check(self, pair: Pair) -> Support:
        started, judge = time.perf_counter(), self.judge.metered()
        sentences, is_whole = await asyncio.to_thread(_sentences_for, pair)
        if not sentences:
            return Support(supported=False, confidence=0.0, verifier=self.name, cost_usd=0.0)
        lines = (f"({n}) source {at + 1}: {text}" for n, (at, text) in enumerate(sentences, 1))
        data = {"sources": "\n".join(lines), "claim": pair.claim}
        about = {"question": "" if pair.short_answer else pair.question, "heading": pair.lead}
        data |= {name: text for name, text in about.items() if text}
        ruling = await judge.ask(Prompt(_INSTRUCTIONS, data), _Ruling)
        supported, certainty = ruling.verdict == "supported", max(ruling.certainty, 0.51)
        quoted = sorted(n for n in set(ruling.sentences) if 0 < n <= len(sentences))
        return Support(
            supported=supported,
            confidence=certainty if supported else 1 - certainty,
            contradicted=ruling.verdict == "contradicted",
            is_claim=ruling.verdict != "no_claim",
            evidence=[sentences[number - 1] for number in quoted],
            excerpted=not is_whole,
            verifier=self.name,
            language=language_of(pair.claim),
            cost_usd=judge.usage.cost_usd if judge.usage.calls else 0.0,
            latency_ms=1000 * (time.perf_counter() - started),
        )


def _sentences_for(pair: Pair) -> tuple[list[tuple[int, str]], bool]:
    """And whether those are all that the sources have."""
    sources = list(map(indexed, pair.sources))
    chosen = select_evidence([f"{pair.lead} {pair.claim}"], sources, JUDGE_EVIDENCE_BYTES)
    return chosen, fits(sources, JUDGE_EVIDENCE_BYTES)


class TwoStages:
    """The second verifier decides only what the first is unsure of."""

    def __init__(self, first: Verifier, second: Verifier) -> None:
        self.first, self.second = first, second

    @property
    def name(self) -> str:
        return f"{self.first.name}+{self.second.name}"

    async def check(self, pairs: Sequence[Pair]) -> list[Support]:
        answers = await self.first.check(pairs)
        unsure = [at for at, support in enumerate(answers) if not is_sure(support)]
        rulings = await self.second.check([pairs[at] for at in unsure])
        for at, ruling in zip(unsure, rulings, strict=True):
            answers[at] = replace(
                ruling,
                cost_usd=whole_sum([answers[at].cost_usd, ruling.cost_usd]),
                latency_ms=(answers[at].latency_ms or 0.0) + (ruling.latency_ms or 0.0),
            )
        return answers


def is_sure(support: Support) -> bool:
    decided = not support.supported or support.confidence >= SURE_ABOVE
    return support.confident and decided and support.calibrated


def open_verifier(
    spec: str,
    *,
    open_judge: Callable[[str], LlmJudge],
    progress: Progress | None = None,
    cached: Callable[[LocalVerifier], Verifier] = lambda local: local,
) -> Verifier | None:
    """None for "none". It loads no model yet. `cached` wraps the local one; judges cache alone."""
    spec = spec.strip()
    if spec.lower() == "none":
        return None
    second = None
    if local := re.fullmatch(r"(?i:local(?:(-large)|:([^+]*))?)(?:\+(.*))?", spec, re.DOTALL):
        large, model, second = local.groups()
        if model and second and Path(f"{model}+{second}").expanduser().is_dir():
            model, second = f"{model}+{second}", None
        if model == "" or second == "":
            raise InputError(f"The verifier '{spec}' is unfinished. {_FORMS}")
        first = cached(LocalVerifier(model, progress, large=bool(large)))
        if second is None:
            return first
    try:
        judge = JudgeVerifier(open_judge(second or spec))
    except InputError as error:
        raise InputError(f"Verifier '{spec}': {error} {_FORMS}") from None
    return TwoStages(first, judge) if second else judge


def local_grader(spec: str, progress: Progress) -> LocalVerifier | None:
    """Who grades prose: the verifier's model if it has an adapter, and else the default ones."""
    setting = spec.strip().partition("+")[0]
    if setting.lower() == "none":
        return None
    model = setting.partition(":")[2]
    large = setting.lower() == "local-large"
    return LocalVerifier(model if model in ADAPTERS else None, progress, large=large)


def stages_of(verifier: Verifier) -> list[Verifier]:
    return [verifier.first, verifier.second] if isinstance(verifier, TwoStages) else [verifier]


def model_family(name: str | None) -> str | None:
    """Models of one family share their blind spots, so one is a poor check on another."""
    name = (name or "").lower()
    return next((family for family, form in _FAMILIES.items() if re.search(form, name)), None)
