"""Gather texts that say much the same, with no model."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from pentad.text.terms import terms

_READ = 600  # characters of each text
_LEADERS_PER_WORD = 30  # so that a word that all have does not make the time quadratic


def leaders(texts: Iterable[str], least: float) -> dict[str, str]:
    """For each text, the one that stands for it: a commoner one with which it shares `least` of
    the words that either has, or itself. Numbers and ids are no words, unless there are no others.
    """
    counts = Counter(texts)
    words_of: dict[str, set[str]] = {}
    leading = defaultdict[str, list[str]](list)
    found = {}
    for text in sorted(counts, key=lambda each: (-counts[each], each)):
        words = _words(text)
        shared = Counter(other for word in sorted(words) for other in leading[word])
        likeness = {o: n / (len(words) + len(words_of[o]) - n) for o, n in shared.items()}
        best = max(likeness, key=likeness.__getitem__, default=text)
        found[text] = best if likeness.get(best, 0) >= least else text
        if found[text] == text:
            words_of[text] = words
            for word in words:
                if len(leading[word]) < _LEADERS_PER_WORD:
                    leading[word].append(text)
    return found


def _words(text: str) -> set[str]:
    def is_id(token: str) -> bool:
        return token.isascii() and any(map(str.isdigit, token))

    spoken = " ".join(token for token in text[:_READ].split() if not is_id(token))
    return set(terms(spoken) or terms(text[:_READ]) or [text])
