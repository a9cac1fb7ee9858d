"""The one shape of a labelled example, and how a marked answer becomes one."""

from collections.abc import Sequence
from dataclasses import dataclass

from pentad.judges.entailment.layout import BROAD_TOKENS, answer_is
from pentad.text.claims import split_claims
from pentad.text.places import aligned_words
from pentad.text.sentences import Span, overlaps


@dataclass(frozen=True)
class Claim:
    """None means unknown. `marks` are the unsupported stretches of `text`."""

    text: str
    supported: bool | None
    marks: tuple[Span, ...] = ()
    is_claim: bool | None = True
    lead: str = ""

    @property
    def is_true(self) -> bool:
        return bool(self.supported) and self.is_claim is not False


@dataclass(frozen=True)
class Example:
    set: str
    sources: tuple[str, ...]
    claims: tuple[Claim, ...]
    question: str = ""
    budget: int = BROAD_TOKENS  # of evidence


def marked_claims(
    answer: str, question: str, marks: Sequence[Span], asides: Sequence[Span] | None = None
) -> tuple[Claim, ...]:
    """The claims as pentad finds them. Without `asides`, it is unknown which are no claims."""
    statements = split_claims(answer, question)
    places = [(s.start or 0, s.end or 0) for s in statements]
    lost_mark = not all(overlaps(mark, places) for mark in marks)  # in a heading, say
    claims = []
    for statement, (start, end) in zip(statements, places, strict=True):
        supported: bool | None = not overlaps((start, end), marks)
        if statement.short_answer:
            claims.append(Claim(answer_is(statement.short_answer), supported))
        elif any(a <= (start + end) // 2 < b for a, b in asides or ()):
            claims.append(Claim(statement.text, None, is_claim=False, lead=statement.lead))
        else:
            words = aligned_words(statement, answer)
            marked = tuple(word for word, place in words if overlaps(place, marks))
            is_claim = asides is not None or not supported or end - start > 130 or None
            supported = None if supported and lost_mark else supported
            claims.append(Claim(statement.text, supported, marked, is_claim, statement.lead))
    return tuple(claims)


def grading(name: str, question: str, answer: str, reference: str, right: bool) -> Example:
    """Grading is the same question turned round: the answer is the source."""
    return Example(name, (answer,), (Claim(answer_is(reference), right, is_claim=None),), question)
