"""A comparison, and a gate's result, in the terminal."""

from collections.abc import Iterator

from rich.text import Text

from pentad.board.compare import Comparison, Difference
from pentad.board.gating.baseline import UNCHANGED
from pentad.board.gating.gate import GateResult
from pentad.board.settling import Settlements
from pentad.board.unpaired import UnpairedComparison
from pentad.board.wording import shown, shown_interval
from pentad.cli.terminal.columns import Line, aligned, name_list, one_line, print_lines
from pentad.cli.terminal.ranking_view import settling_lines
from pentad.figures.figure import all_figures

_STYLES = {"better": "bold green", "worse": "bold red"}


def print_comparison(
    comparison: Comparison, settlements: Settlements, *, everything: bool = False
) -> None:
    """The headlines and what changed; with `everything`, all that either batch measured."""
    candidates = comparison.figures if everything else comparison.distinct_figures
    figures = {
        name: found
        for name, found in candidates.items()
        if (found.a, found.b) != (None, None)
        and (everything or found.changed or all_figures()[name].headline)
    }
    lacking = "too few" if isinstance(comparison, UnpairedComparison) else "not paired"
    unsettled = {name: it for name, it in settlements.figures.items() if name in figures}
    sides = [("A", comparison.a), ("B", comparison.b)]
    print_lines(
        [Text(f"{side}: {one_line(name)}", "bold") for side, name in sides],
        _table("Figures", figures, lacking),
        _table("Metrics", comparison.metrics, lacking),
        _flips(comparison, everything),
        [Text(one_line(comparison.summary))],
        settling_lines(unsettled | settlements.metrics),
        [Text(one_line(note), "yellow") for note in comparison.notes],
    )


def _table(title: str, differences: dict[str, Difference], lacking: str) -> Iterator[Line]:
    rows = [
        [
            name,
            *("-" if value is None else shown(value, found.unit) for value in (found.a, found.b)),
            shown_interval(found.low, found.high, found.unit, change=True),
            _reading(found, lacking),
        ]
        for name, found in differences.items()
    ]
    for line in aligned([title, "A", "B", "B - A, 95% interval", "B is"], rows, name_width=22):
        for word, style in _STYLES.items():
            line.highlight_regex(f"{word}$", style)
        yield line


def _reading(found: Difference, lacking: str) -> str:
    if found.difference is None:
        return lacking
    if not found.changed:
        return "no evidence"
    if found.better is None:
        return "higher" if found.difference > 0 else "lower"
    return found.verdict


def _flips(comparison: Comparison, everything: bool) -> Iterator[Line]:
    for title, flips in (("fell", comparison.regressed), ("rose", comparison.improved)):
        if not flips:
            continue
        yield Text(f"Tasks whose pass rate {title}: {len(flips):,}", "bold")
        if everything:
            yield from ((2, Text(f"{f.a:.0%} to {f.b:.0%}  {one_line(f.task_id)}")) for f in flips)
        else:
            yield (2, name_list("", [flip.task_id for flip in flips], lines=2))


def print_gate(result: GateResult) -> None:
    lines: list[Line] = []
    unchanged = [check for check in result.checks if check.message == UNCHANGED]
    for check in sorted(result.checks, key=lambda check: check.passed):
        if check in unchanged:
            continue
        mark = ("pass", "green") if check.passed else ("FAIL", "bold red")
        lines.append(Text.assemble(mark, f"  {one_line(f'{check.name} {check.condition}')}"))
        lines.append((6, Text(one_line(check.message), "dim" if check.passed else "")))
    if unchanged:
        lines.append(Text.assemble(("pass", "green"), f"  {UNCHANGED} from the baseline"))
        lines.append((6, Text(one_line(", ".join(check.name for check in unchanged)), "dim")))
    print_lines(
        lines,
        [Text(one_line(note), "yellow") for note in result.notes],
        [Text(f"{one_line(result.headline)}.", "bold")],
    )
