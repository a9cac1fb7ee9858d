"""Find what follows `FINAL ANSWER:`, or `최종 답변:`, which stands for it everywhere."""

import re

_COLON = r"[*_]{0,3}[ \t]?[:：]"
# By how each starts. In a text that has both, the Korean one is a heading over the explanation.
_MARKERS = {
    "FINAL ANSWER": re.compile(f"FINAL ANSWER{_COLON}"),
    "최종": re.compile(f"최종 ?(?:답변|정답|답){_COLON}"),
}
_EMPHASIS = ("**", "__")


def last_marker(text: str) -> re.Match[str] | None:
    for opening, pattern in _MARKERS.items():
        end = len(text)
        while (start := text.rfind(opening, 0, end)) >= 0:
            if marker := pattern.match(text, start):
                return marker
            end = start
    return None


def _without_closing(rest: str, emphasis: str) -> str:
    """Emphasis that opens before the marker closes right after it, or after the answer."""
    if rest.startswith(emphasis):
        return rest.removeprefix(emphasis)
    line, newline, later = rest.partition("\n")
    return "".join(line.rsplit(emphasis, 1)) + newline + later


def after_marker(text: str | None) -> str | None:
    """Everything after the last `FINAL ANSWER:`, or None where no text follows one."""
    if not text or not (marker := last_marker(text)):
        return None
    rest = text[marker.end() :]
    for emphasis in _EMPHASIS:
        if text.endswith(emphasis, 0, marker.start()) and emphasis not in marker.group():
            rest = _without_closing(rest, emphasis)
    return rest.strip() or None


def final_answer(text: str | None) -> str | None:
    """The first line of text after the last `FINAL ANSWER:`, or None."""
    rest = after_marker(text)
    return rest and rest.partition("\n")[0].rstrip()
