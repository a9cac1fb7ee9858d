"""The same characters, once trimmed."""

from pentad.metrics.graders.grade import Grade, Task
from pentad.metrics.graders.marker import after_marker, final_answer
from pentad.metrics.graders.normal_form import expected_text, without_spaces


def grade(text: str, task: Task) -> Grade:
    expected = expected_text(task.expected).strip()
    readings = [part for part in (text.strip(), final_answer(text), after_marker(text)) if part]
    if expected in readings:
        return Grade(True)
    return Grade(False, only_spacing=without_spaces(expected) in map(without_spaces, readings))
