"""What a task's id says of it.

An id that somebody chose, such as "refund-policy", names its task however that is worded. A number
only tells a place in some list, so it counts while the questions agree.
"""

import re
import unicodedata

from pentad.text.masking import digest, mask, mask_value

_NUMBER = re.compile(r"\D{0,12}\d[\d._-]{0,6}\D?|\w")  # 7, Q7, task-007, 2-1, 3번, a
_SET_APART = re.compile(r"(.+)~[0-9a-f]{6}")


def is_number(task_id: str) -> bool:
    return _NUMBER.fullmatch(task_id) is not None


def question_in(text: str | None) -> str | None:
    """As questions are compared: as stored, and without letter case or spacing."""
    stored = mask_value(text) if text and text.isdigit() else mask(text or "")  # it is no id
    return " ".join(unicodedata.normalize("NFKC", stored).casefold().split()) or None


def set_apart(number: str, question: str) -> str:
    """The id of a task whose number another question has taken."""
    return f"{number}~{digest(question)[:6]}"


def as_given(task_id: str) -> str:
    """Undoes `set_apart`."""
    return found[1] if (found := _SET_APART.fullmatch(task_id)) else task_id
