"""What the comparison's template is given, on a page and in a file alike."""

from dataclasses import dataclass
from typing import Any

from pentad.board.compare import Comparison, Difference, Flip
from pentad.board.settling import Settlement, Settlements
from pentad.board.wording import shown_change, shown_interval, shown_p
from pentad.figures.figure import all_figures
from pentad.model.filter import equal
from pentad.model.run import Run
from pentad.server.web.views.charts import Scale
from pentad.server.web.views.ranking_view import told
from pentad.server.web.words import _
from pentad.store.runs.records import load_runs
from pentad.workspace import Workspace

FLIPS_PER_PAGE = 20


@dataclass(frozen=True, slots=True)
class FigureRow:
    label: str
    found: Difference
    behind: dict[str, str]  # the query for its runs
    settlement: Settlement | None

    @property
    def change(self) -> str:
        return shown_change(self.found.difference or 0, self.found.unit)

    @property
    def interval(self) -> str:
        found = self.found
        return shown_interval(found.low, found.high, found.unit, change=True).replace("to", "…")

    @property
    def p_value(self) -> str:
        return "" if self.found.p_value is None else shown_p(self.found.p_value)


def comparison_values(
    comparison: Comparison,
    workspace: Workspace,
    page: int = 1,
    *,
    linked: bool,
    detect: float | None = None,
) -> dict[str, Any]:
    figures, distinct = all_figures(), comparison.distinct_figures
    unsettled = Settlements.of(comparison, detect)
    first: list[FigureRow] = []
    rest: list[FigureRow] = []
    for name, found in comparison.figures.items():
        if (found.a, found.b) != (None, None):
            leads = name in distinct and (found.changed or figures[name].headline)
            (first if leads else rest).append(
                FigureRow(
                    _(figures[name].label), found, {"figure": name}, unsettled.figures.get(name)
                )
            )
    first += [
        FigureRow(name, found, {"metric": name}, unsettled.metrics.get(name))
        for name, found in comparison.metrics.items()
    ]
    flips = [*comparison.regressed, *comparison.improved]
    shown = flips[(page - 1) * FLIPS_PER_PAGE : page * FLIPS_PER_PAGE]
    widest = max((_extent(r.found) for r in first + rest if _is_bounded(r.found)), default=0)

    def scale_for(found: Difference) -> Scale:
        """Shares and scores have one scale. An amount has its own, at least half of A's value."""
        most = widest if _is_bounded(found) else max(_extent(found), (found.a or 0) / 2)
        return Scale(-most, most)

    return {
        "comparison": comparison,
        "first": first,
        "rest": rest,
        "flips": [(flip, *_examples(comparison, workspace, flip)) for flip in shown],
        "n_flips": len(flips),
        "page": page,
        "more": len(flips) > page * FLIPS_PER_PAGE,
        "scale_for": scale_for,
        "told": told,
        "linked": linked,
    }


def _is_bounded(found: Difference) -> bool:
    return found.unit in ("share", "score")


def _extent(found: Difference) -> float:
    return max(abs(value or 0) for value in (found.low, found.high, found.difference))


def _examples(comparison: Comparison, workspace: Workspace, flip: Flip) -> list[Run | None]:
    """A pass from the batch that did better, and a failure from the other."""
    examples = []
    with workspace.store.read() as tx:
        for batch, task_id, passed in (
            (comparison.a, flip.task_id, flip.a > flip.b),
            (comparison.b, comparison.ids_in_b.get(flip.task_id, flip.task_id), flip.b > flip.a),
        ):
            task = workspace.batch(batch).where(equal({"Task Id": task_id}))
            attempts = load_runs(tx, task, with_spans=False)
            examples.append(next((run for run in attempts if run.success is passed), None))
    return examples
