"""`answer` is the output or the reference, by a row's other columns. In one file it is only one.

JSON leaves out what a row lacks, so a row that got no output would give its reference as one.
"""

from collections.abc import Mapping

from pentad.formats import values as v
from pentad.formats.runs.column_names import EITHER_ANSWER, ColumnPlan


class EitherAnswer:
    def __init__(self, mapped: Mapping[str, str]) -> None:
        self._output = mapped.get("output")  # the column, where `answer` is the reference
        self._as_output: tuple[str, str] | None = None  # the first such row, and its column
        self._last: tuple[ColumnPlan | None, str | None] = (None, None)

    def missing_output(self, where: str, plan: ColumnPlan) -> str | None:
        """The column that this row lacks, if it has only the reference."""
        if plan is not self._last[0]:
            self._last = plan, self._missing(where, plan)
        return self._last[1]

    def _missing(self, where: str, plan: ColumnPlan) -> str | None:
        output, expected = (plan.fields.get(field, ("",))[0] for field in ("output", "expected"))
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
