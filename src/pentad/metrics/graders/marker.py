"""Find what follows `FINAL ANSWER:`."""

import re

_WORDS = "FINAL ANSWER"
_MARKER = re.compile(_WORDS + r"[*_]{0,3}[ \t]?[:：]")
_EMPHASIS = ("**", "__")


def last_marker(text: str) -> re.Match[str] | None:
    end = len(text)
    while (start := text.rfind(_WORDS, 0, end)) >= 0:
        if marker := _MARKER.match(text, start):
            return marker
        end = start
    return None


def after_marker(text: str | None) -> str | None:
    """Everything after the last `FINAL ANSWER:`, or None where no text follows one."""
    if not text or not (marker := last_marker(text)):
        return None
    rest = text[marker.end() :]
    for emphasis in _EMPHASIS:
        if text.endswith(emphasis, 0, marker.start()) and emphasis not in marker.group():
            rest = rest.replace(emphasis, "", 1)  # closes the emphasis that the marker opened
    return rest.strip() or None


def final_answer(text: str | None) -> str | None:
    """The first line of text after the last `FINAL ANSWER:`, or None."""
    rest = after_marker(text)
    return rest and rest.partition("\n")[0].rstrip()
