"""What each adapter is trained on: endless streams of examples, and each one's share of tokens."""

import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from pentad.judges.entailment.layout import answer_is
from pentad.text.sentences import split_sentences
from training import public_sets as public
from training import variations as vary
from training.chains import chains
from training.example import Claim, Example, grading, marked_claims
from training.markup import WRITTEN, Exchange, exchanges, graded_answers, is_korean

_FOLDERS = (WRITTEN, public.DATA / "chat")
_ENGLISH = {
    "ragtruth": 30,
    "ragtruth varied": 14,
    "other answers": 6,
    "claims": 8,
    "quiz": 6,
    "chat en": 15,
    "grading en": 2,
    "chains en": 19,
}
SHARES = {
    "english": _ENGLISH,
    "english-large": _ENGLISH,
    "multilingual": {
        "ragtruth": 3,
        "ragtruth varied": 2,
        "claims": 2,
        "quiz": 2,
        "chat en": 5,
        "grading en": 0.5,
        "chains en": 3,
        "chat ko": 56,
        "grading ko": 4.5,
        "chains ko": 14,
        "korean pairs": 8,
    },
}


def streams(rng: random.Random) -> dict[str, Iterator[Example]]:
    """Nothing is read until a stream is drawn from."""

    def again_and_again(make: Callable[..., Iterable[Example]], *also: bool) -> Iterator[Example]:
        while True:
            examples = [example for example in make(rng, *also) if example.claims]
            for example in rng.sample(examples, len(examples)):
                sources = rng.sample(example.sources, len(example.sources))
                yield replace(example, sources=tuple(sources))

    return {
        "ragtruth": again_and_again(lambda _: _ragtruth()),
        "ragtruth varied": again_and_again(lambda _: _varied(_ragtruth(), rng)),
        "other answers": again_and_again(_other_answers),
        "claims": again_and_again(_claims),
        "quiz": again_and_again(vary.quiz_answers),
        "korean pairs": again_and_again(_korean_pairs),
        **{f"chat {code}": again_and_again(_chat, code == "ko") for code in ("en", "ko")},
        **{f"grading {code}": again_and_again(_grading, code == "ko") for code in ("en", "ko")},
        **{f"chains {code}": chains(code, rng) for code in ("en", "ko")},
    }


def _ragtruth() -> list[Example]:
    return [example for task in public.RAGTRUTH_TASKS for example in public.ragtruth(task)]


def _varied(answers: list[Example], rng: random.Random) -> Iterator[Example]:
    said = [claim for example in answers for claim in example.claims]
    names = sorted({name for claim in said for name in vary.NAME.findall(claim.text)})
    strangers = [claim.text for claim in said if claim.is_true and len(claim.text) > 60]
    for example in answers:
        yield vary.with_claims_edited(example, names, strangers, rng)
        if example.set == "ragtruth-data2txt":
            yield vary.with_fields_changed(example, rng)
        else:
            yield vary.with_sources_edited(example, names, rng)
            yield from (vary.with_evidence_removed(example, rng) for _ in range(2))


def _other_answers(rng: random.Random) -> Iterator[Example]:
    true = list(public.true_answers("mtrag"))
    yield from (*true, *_varied(true, rng))
    for example in (*public.edited_summaries("bump"), *public.edited_summaries("summedits")):
        yield replace(example, budget=rng.choice([300, 450, 700]))


def _claims(rng: random.Random) -> Iterator[Example]:
    yield from (vary.as_table(table, rng) for table in public.several_claims("infotabs"))
    yield from public.several_claims("factcheck")
    yield from public.single_claims("expertqa", "expertqa")
    for example in public.single_claims("wice", "train/wice"):
        yield replace(example, budget=rng.choice([300, 450, 700]))


def _korean_pairs(rng: random.Random) -> Iterator[Example]:
    klue = list(public.single_claims("klue", "train/klue"))
    klue += [example for example in klue if example.claims[0].supported]  # for an even balance
    kornli = list(public.several_claims("kornli"))
    yield from (vary.joined(rng.choice([klue, klue, kornli]), rng) for _ in range(2000))


def _grading(_: random.Random, korean: bool) -> Iterator[Example]:
    for question, *graded in (row for folder in _FOLDERS for row in graded_answers(folder)):
        if is_korean(question) == korean:
            yield grading("grading", question, *graded)


def _chat(rng: random.Random, korean: bool) -> Iterator[Example]:
    written = [e for folder in _FOLDERS for e in exchanges(folder) if e.is_korean == korean]
    for sources, block in groupby(written, key=lambda exchange: exchange.sources):
        for answers in zip(*(_read_twice(exchange, rng) for exchange in block), strict=True):
            # A short answer is read without the steps before it, which would only excuse it.
            short = [replace(e, claims=(c,)) for e in answers for c in e.claims if _is_short(c)]
            yield from short
            if short:
                continue
            yield from (one for e in answers for one in vary.narrowly(e) if rng.random() < 0.1)
            if rng.random() < 0.6:  # more claims for the same tokens of evidence
                claims = tuple(claim for answer in answers for claim in answer.claims)
                answers = (Example("chat", sources, claims, " ".join(e.question for e in answers)),)
            for answer in answers:
                draw, others = rng.random(), rng.choice(written).sources
                if draw < 0.08 and others != sources:
                    yield replace(answer, sources=sources + others)
                else:
                    yield answer
                if draw > 0.85:
                    yield vary.with_evidence_removed(answer, rng)


def _is_short(claim: Claim) -> bool:
    return claim.text.startswith(answer_is(""))


def _read_twice(exchange: Exchange, rng: random.Random) -> list[Example]:
    """Some asides that the word lists catch are put back, for the model to learn from."""
    examples = []
    for reading in exchange.opposites(rng):
        said = list(marked_claims(reading.answer, exchange.question, reading.marks, reading.asides))
        for start, end in reading.asides:
            text = split_sentences(reading.answer[start:end])[0]
            if not text.startswith("#") and all(text != claim.text for claim in said):
                said.insert(len(said) if start else 0, Claim(text, None, is_claim=False))
        examples.append(Example("chat", exchange.sources, tuple(said), exchange.question))
    return examples
