"""What is done by rule around the model that grades prose."""

import re
from collections.abc import Sequence

from pentad.text.terms import terms

_MOST_REFERENCES = 6  # as the model was trained
# A number alone, or with a sign and one word for its unit.
_AMOUNT = re.compile(r"([$€£¥₩]?) ?(\d[\d,]*(?:\.\d+)?) ?(%|[^\W\d]{0,12})\.?")
_SCALES = re.compile(r"(?i)\d ?(?:[만천억조백]|k\b|m\b|bn\b|thousand|million|billion)")


def shortlist(references: Sequence[str], answer: str) -> list[str]:
    """The references that are nearest to the answer."""
    if len(references) <= _MOST_REFERENCES:
        return list(references)
    said = set(terms(answer))

    def share_said(reference: str) -> float:
        wanted = set(terms(reference))
        return len(wanted & said) / max(len(wanted), 1)

    return sorted(references, key=share_said, reverse=True)[:_MOST_REFERENCES]


def gives_another_number(answer: str, references: Sequence[str], question: str) -> bool:
    """Whether each reference is an amount, and the answer has only others of that unit and size.

    The model can take 1,204 for 1,240. Other units and spellings are left to it.
    """
    said, asked = set(terms(answer)), set(terms(question))

    def is_missed(reference: str) -> bool:
        if not (amount := _AMOUNT.fullmatch(reference.strip())) or _SCALES.search(reference):
            return False
        sign, number, unit = amount.groups()
        alike = re.findall(rf"{re.escape(sign)} ?(\d[\d,]*(?:\.\d+)?) ?{re.escape(unit)}", answer)
        alike = [each for each in alike if len(each) == len(number)]
        return said.isdisjoint(terms(number)) and bool(set(terms(" ".join(alike))) - asked)

    return not _SCALES.search(answer) and all(map(is_missed, references))
