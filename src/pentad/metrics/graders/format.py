"""Passes any output in which text follows `FINAL ANSWER:`."""

from pentad.metrics.graders.grade import Grade, Task
from pentad.metrics.graders.marker import final_answer


def grade(text: str, task: Task) -> Grade:
    return Grade(final_answer(text) is not None)
