"""Changes to labelled examples whose new labels follow from how they were made."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pentad.judges.entailment.layout import NARROW_TOKENS
from pentad.text.sentences import split_sentences
from pentad.text.terms import terms
from training.example import Claim, Example, grading
from training.public_sets import rows

NAME = re.compile(r"(?<=[a-z,] )(?!Passage)[A-Z][a-z]{3,}(?: [A-Z][a-z]{2,})*")
_NUMBER = re.compile(r"(?<![\w.,:])(?<!assage )(?<!tep )\d{1,4}(?![\w.,:]\d|[A-Za-z\d])(?!\.\s)")
_VERB = re.compile(r"\b(?:is|are|was|were|can|will|should)\b(?! not|n't)")
_HEDGED = re.compile(
    r"(?i)\b(?:not|no|if|whether|may|some|passages?|here|without|lacks?|unknown|unclear)\b|n't|:$"
)
# Fields of RAGTruth's records, and the words that speak of them.
_FIELDS = {
    "OutdoorSeating": "outdoor",
    "WiFi": "wi-?fi",
    "RestaurantsReservations": "reservations?",
    "RestaurantsTakeOut": "take-?out",
    "RestaurantsGoodForGroups": "groups?",
    "street": "street parking",
    "lot": "lot parking|parking lot",
    **{word: word for word in ("Music", "garage", "valet", "validated", "casual", "trendy")},
    **{word: word for word in ("classy", "intimate", "romantic", "upscale", "hipster", "divey")},
}
_DENIALS = ("It is not {}.", "Many say {}, but that is wrong.", "I don't know; it isn't {}.")
_HEDGES = ("It could be {}, {}, {} or {}.", "Maybe {}, or {}; some say {}, others {}.")


def with_claims_edited(
    example: Example, names: Sequence[str], strangers: Sequence[str], rng: random.Random
) -> Example:
    """A number, a name or a verb changes in some claims, or a claim from elsewhere joins them."""
    source = " ".join(example.sources)

    def edited(claim: Claim) -> Claim:
        text = claim.text
        edits = [(m, _other(m[0], rng)) for m in _NUMBER.finditer(text) if m[0] in source]
        edits += [(m, rng.choice(names)) for m in NAME.finditer(text) if m[0] in source]
        edits = [(found, new) for found, new in edits if new not in source]
        if (verb := _VERB.search(text)) and not _HEDGED.search(text) and rng.random() < 0.25:
            edits.append((verb, f"{verb[0]} not"))
        if not edits:
            return claim
        found, new = rng.choice(edits)
        start, end = found.span()
        text = text[:start] + new + text[end:]
        return Claim(text, False, ((start, start + len(new)),), lead=claim.lead)

    claims = [edited(c) if c.is_true and rng.random() < 0.25 else c for c in example.claims]
    said = _terms(stranger := rng.choice(strangers))
    if rng.random() < 0.15 and len(said & _terms(source)) < 0.3 * len(said):
        claims.insert(rng.randint(0, len(claims)), Claim(stranger, False, ((0, len(stranger)),)))
    return replace(example, claims=tuple(claims))


def with_sources_edited(example: Example, names: Sequence[str], rng: random.Random) -> Example:
    """A name or number changes in the sources only, so that nothing in the answer's style tells."""
    source = " ".join(example.sources)
    said = " ".join(claim.text for claim in example.claims if claim.is_true)

    def is_spelt_one_way(old: str) -> bool:
        mentions = source.lower().count(old.split()[-1].lower())
        return 0 < mentions == len(re.findall(rf"\b{old}\b", source)) < 4

    found = [
        old
        for old in (*_NUMBER.findall(said), *NAME.findall(said))
        if len(old) > 1 and is_spelt_one_way(old) and old.lower() not in example.question.lower()
    ]
    if not found:
        return example
    old = rng.choice(found)
    new, pattern = _other(old, rng) if old.isdigit() else rng.choice(names), rf"\b{old}\b"

    def affected(claim: Claim) -> Claim:
        return _refuted(claim, pattern) if claim.is_true else replace(claim, marks=())

    claims = tuple(affected(c) if re.search(pattern, c.text) else c for c in example.claims)
    sources = tuple(re.sub(pattern, new, text) for text in example.sources)
    return replace(example, sources=sources, claims=claims)


def with_fields_changed(example: Example, rng: random.Random) -> Example:
    """A field that an answer affirms becomes false or null; one that it denies becomes true."""
    source, claims = example.sources[0], list(example.claims)
    reviews = source[source.find('"review_info"') :]
    for field, words in _FIELDS.items():
        pattern = rf"(?i)\b(?:{words})\b"
        held = re.search(rf'"{field}": (true|false|null|"free"|"no")', source)
        about = [at for at, claim in enumerate(claims) if re.search(pattern, claim.text)]
        if not about or not held or re.search(pattern, reviews) or rng.random() < 0.6:
            continue
        yes, no = ('"free"', '"no"') if field == "WiFi" else ("true", "false")
        affirmed = held[1] == yes
        if (new := rng.choice([no if affirmed else yes, "null"])) == held[1]:
            continue
        source = source.replace(held[0], f'"{field}": {new}')
        for at in about:
            claim, hedged = claims[at], _HEDGED.search(claims[at].text)
            relied_on = not hedged if affirmed else hedged and new != "null"
            if claim.supported and held[1] != "null" and relied_on:
                claims[at] = _refuted(claim, pattern)
            elif claim.supported is False and affirmed and not hedged and claim.marks:
                claims[at] = replace(claim, marks=claim.marks + _refuted(claim, pattern).marks)
            else:
                claims[at] = replace(claim, supported=None, marks=())
    return replace(example, sources=(source,), claims=tuple(claims))


def with_evidence_removed(example: Example, rng: random.Random) -> Example:
    """Part of the sources only, as when a claim is held against the one source that it cites."""
    several = len(example.sources) > 1
    parts = example.sources if several else split_sentences(example.sources[0])
    if len(parts) < 2:
        return example
    size = rng.randint(1, max(1, len(parts) * 2 // 3))
    first = rng.randint(0, len(parts) - size)
    kept = parts[first : first + size]
    whole, left = _terms(" ".join(parts)), _terms(" ".join(kept))
    claims = []
    for claim in example.claims:
        said = _terms(claim.text) - _terms(example.question)
        held = said & whole
        if claim.is_true and not (held <= left and len(held) >= 0.4 * len(said)):
            is_gone = len(held) >= 3 and len(held & left) <= 0.45 * len(held)
            claim = replace(claim, supported=False if is_gone else None)
        if claim.supported is not None or rng.random() < 0.3:
            claims.append(replace(claim, marks=()))
    if rng.random() < 0.5:
        claims = rng.sample(claims, min(len(claims), rng.randint(1, 2)))
    sources = tuple(kept) if several else (" ".join(kept),)
    return replace(example, sources=sources, claims=tuple(claims))


def narrowly(example: Example) -> Iterator[Example]:
    """Each claim alone, on little evidence, as in the second reading."""
    for claim in example.claims:
        if claim.supported is not None:
            yield replace(example, claims=(claim,), budget=NARROW_TOKENS)


def as_table(example: Example, rng: random.Random) -> Example:
    """Some claims about a record, which is sometimes written as lines or as a table."""
    claims = rng.sample(example.claims, min(len(example.claims), rng.randint(1, 5)))
    source = example.sources[0]
    if line := rng.choice(["{}: {}", "| {} | {} |", None, None]):
        source = "\n".join(
            line.format(key, ", ".join(value) if isinstance(value, list) else value)
            for key, value in json.loads(source).items()
        )
    return replace(example, sources=(source,), claims=tuple(claims))


def joined(singles: Sequence[Example], rng: random.Random) -> Example:
    """Sentence pairs put together into a longer source and an answer of several claims."""
    some = rng.sample(singles, rng.randint(1, 8))
    chosen = {example.sources[0]: rng.choice(example.claims) for example in some}
    source = " ".join(rng.sample(list(chosen), len(chosen)))
    return Example(some[0].set, (source,), tuple(chosen.values())[: rng.randint(1, 6)])


def quiz_answers(rng: random.Random) -> Iterator[Example]:
    """Graded answers, with wrong numbers, denials and lists of candidates made from right ones."""
    quiz = rows("claims/train/evouna.jsonl.xz")
    alike = defaultdict(set)
    for row in quiz:
        alike[row["question"][:5].lower()].add(row["claims"][0]["text"].split("/")[0])
    for row in quiz:
        question, (answer,), (claim,) = row["question"], row["sources"], row["claims"]
        references, right = claim["text"].split("/")[:6], claim["supported"]
        if right and rng.random() < 0.4:
            continue
        yield grading("quiz", question, answer, " or ".join(references), right)
        number, draw = _NUMBER.search(references[0]), rng.random()
        if not right:
            continue
        if len(references) == 1 and number and number[0] in answer:
            wrong = answer.replace(number[0], _other(number[0], rng))
        elif draw < 0.08:
            wrong = rng.choice(_DENIALS).format(references[0])
        elif draw < 0.16 and len(others := sorted(alike[question[:5].lower()] - {*references})) > 5:
            candidates = [references[0], *rng.sample(others, 3)]
            wrong = rng.choice(_HEDGES).format(*rng.sample(candidates, 4))
        else:
            continue
        yield grading("quiz", question, wrong, " or ".join(references), False)


def _terms(text: str) -> set[str]:
    return set(terms(text))


def _other(number: str, rng: random.Random) -> str:
    return str(int(number) + rng.choice([1, 2, 3, 5, 10, 20]))


def _refuted(claim: Claim, pattern: str) -> Claim:
    marks = tuple(found.span() for found in re.finditer(pattern, claim.text))
    return replace(claim, supported=False, marks=marks, is_claim=True)
