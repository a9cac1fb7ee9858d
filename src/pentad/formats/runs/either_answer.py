"""`answer` is the output or the reference, by a row's other columns. Where they leave it open, the
reference must not be scored as if a model had written it.
"""

import re
from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.column_names import EITHER_ANSWER, ColumnPlan

AN_ANSWER = re.compile(
    r".*(?:answer|response|output|prediction|reply|completion|답변|응답)s?"
    r"|pred|predicted|generated|generation|actual"
)
# The reference, another form of `answer` itself, or a judge's words.
_NO_RIVAL = re.compile(
    "true|truth|gold|ideal|expect|ref|target|human|correct|right|long|short|raw|full|final|extract"
    "|parsed|original|previous|judge|grader|eval|tool"
)


class EitherAnswer:
    """`rows_differ` in JSON, which leaves out what a row lacks, such as a failed run's output."""

    def __init__(self, mapped: Mapping[str, str], *, rows_differ: bool) -> None:
        self._rows_differ, self._mapped = rows_differ, mapped.get("output")
        self._output = self._mapped  # the column, where `answer` is the reference
        self._as_output: tuple[str, str] | None = None  # the first such row, and its column
        self._last: tuple[ColumnPlan | None, str | None] = (None, None)

    def missing_output(self, where: str, row: Mapping[str, Any], plan: ColumnPlan) -> str | None:
        """The column that this row lacks, if it has only the reference."""
        if plan is not self._last[0]:
            output, expected = (plan.fields.get(name, ("",))[0] for name in ("output", "expected"))
            if not (expected or self._mapped) and v.folded(output) in EITHER_ANSWER:
                _refuse_rival(output, row, plan)
            self._last = plan, self._missing(where, output, expected) if self._rows_differ else None
        return self._last[1]

    def _missing(self, where: str, output: str, expected: str) -> str | None:
        if v.folded(output) in EITHER_ANSWER:
            if self._output and v.folded(self._output) != v.folded(output):
                return self._output
            self._as_output = self._as_output or (where, output)
        elif output and v.folded(expected) in EITHER_ANSWER:
            if self._as_output and self._as_output[1] == expected:
                raise v.Unreadable(
                    f"'{expected}' stands beside '{output}' here, and so is the right answer. "
                    f"{self._as_output[0]} has no '{output}', so it would be the output there. "
                    f"If that run gave none, add --map output={output}."
                )
            self._output = self._output or output
        return None


def _refuse_rival(answer: str, row: Mapping[str, Any], plan: ColumnPlan) -> None:
    for column in plan.unknown:
        name, cell = v.folded(column), row[column]
        is_named = AN_ANSWER.fullmatch(name) and not _NO_RIVAL.search(name)
        if is_named and isinstance(cell, str) and not _is_flag(cell):
            raise v.Unreadable(
                f"either '{answer}' or '{column[:40]}' may be the output. Name it with --map "
                f"output={column[:40]}, which makes '{answer}' the right answer, or with --map "
                f"output={answer}."
            )


def _is_flag(cell: str) -> bool:
    """As under `has_answer`."""
    return cell.strip().casefold() in ("true", "false", "")
