"""The same answer, however it is dressed."""

import re

from pentad.metrics.graders.grade import Grade, Task
from pentad.metrics.graders.marker import final_answer
from pentad.metrics.graders.normal_form import expected_text, same

_LOOSE_MARKER = re.compile(r"(?:final answer|최종 ?(?:답변|정답|답))\**[ \t]?[:：]\s*(.+)", re.I)
# In "Douro [d2]." the mark cites, and is no part of the answer. In "a[1]" it is.
_CLOSING_MARKS = re.compile(r"(?:(?<=[ .])|(?<=[가-힣]))(?:\[[\w ,-]{1,40}\] ?){1,10}\.?$")
_MARKS_REACH = 200
_SOURCES_LINE = re.compile(r"\s(?:SOURCES|출처):")


def stated(text: str) -> str:
    if (answer := final_answer(text)) is not None:
        return answer
    loosely_marked: list[str] = _LOOSE_MARKER.findall(text) if ":" in text or "：" in text else []
    return loosely_marked[-1] if loosely_marked else text.strip()


def grade(text: str, task: Task) -> Grade:
    expected = stated(expected_text(task.expected))
    if (answer := stated(text)) == expected:
        return Grade(True)
    readings = [answer]
    if sources := _SOURCES_LINE.search(answer):
        readings.append(answer := answer[: sources.start()].rstrip())
    if marks := _CLOSING_MARKS.search(answer, max(0, len(answer) - _MARKS_REACH)):
        readings.append(answer[: marks.start()])
    if any(same(reading, expected) for reading in readings):
        return Grade(True)
    has_spaces = len(f"{answer}{expected}".split(maxsplit=1)) > 1
    spacing = has_spaces and any(
        same(reading, expected, ignore_spaces=True) for reading in readings
    )
    return Grade(False, only_spacing=spacing)
