"""What is done by rule around the model that grades prose."""

from collections.abc import Sequence

from pentad.text.terms import terms

_MOST_REFERENCES = 6  # as the model was trained


def shortlist(references: Sequence[str], answer: str) -> list[str]:
    """The references that are nearest to the answer."""
    if len(references) <= _MOST_REFERENCES:
        return list(references)
    said = set(terms(answer))

    def share_said(reference: str) -> float:
        wanted = set(terms(reference))
        return len(wanted & said) / max(len(wanted), 1)

    return sorted(references, key=share_said, reverse=True)[:_MOST_REFERENCES]


def rules_out(answer: str, references: Sequence[str], question: str) -> bool:
    return False
