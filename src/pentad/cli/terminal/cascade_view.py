"""A cascade in the terminal: its gate at other thresholds, and one run's way through it."""

from collections.abc import Iterator, Sequence

from rich.text import Text

from pentad.board.thresholds import GateThreshold
from pentad.board.wording import shown, shown_interval
from pentad.cli.terminal.columns import Line, aligned
from pentad.metrics.facts.cascade import Passage


def threshold_lines(thresholds: Sequence[GateThreshold]) -> Iterator[Line]:
    rows = []
    for each in thresholds:
        passing, unknown = each.pass_rate, "not run" if each.not_run else "-"
        rows.append(
            [
                each.label + " (as run)" * (each.shift == 0),
                shown(each.escalation_rate, "share"),
                unknown if passing.value is None else shown(passing.value, "share"),
                shown_interval(passing.low, passing.high, "share"),
                unknown if each.cost_usd.value is None else shown(each.cost_usd.value, "usd"),
            ]
        )
    is_shift = any(each.threshold is None for each in thresholds)
    title = "Gate's thresholds moved by" if is_shift else "Gate's threshold"
    yield from aligned([title, "escalated", "pass rate", "95%", "cost a run"], rows, name_width=0)
    if any(each.not_run for each in thresholds):
        said = "The stronger agent never ran on the answers that stood. To cover a stricter gate, "
        yield (2, Text(f"{said}run with it: every looser one then follows.", "dim"))


def passage_rows(passage: Passage) -> Iterator[tuple[str, object]]:
    def tier(right: bool | None, cost: float | None) -> str | None:
        said = [None if right is None else "right" if right else "wrong"]
        said.append(None if cost is None else shown(cost, "usd"))
        return ", ".join(filter(None, said)) or None

    facts = passage.facts
    missing = "none: it crashed or timed out" if facts.cheap_errored else "see the steps"
    yield "cheap answer", missing if passage.cheap_answer is None else passage.cheap_answer
    yield "", tier(facts.cheap_success, facts.cheap_cost_usd)
    yield "gate", f"{passage.gate} {'escalated' if passage.escalated else 'let it stand'}"
    yield "", passage.reason
    yield "", tier(None, facts.gate_cost_usd or None)
    if passage.escalated:
        yield "strong answer", passage.strong_answer or "none"
        yield "", tier(facts.success, facts.strong_cost_usd)
