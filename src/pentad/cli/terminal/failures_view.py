"""Groups of failures, for the terminal."""

from collections.abc import Iterator

from rich.text import Text

from pentad.cli.terminal.columns import Line, one_line, print_lines
from pentad.model.selection import Selection
from pentad.review.failures import SHARED, FailureGroup, Failures
from pentad.text.wording import counted


def print_failures(selection: Selection, found: Failures, most: int) -> None:
    heading = f"{one_line(selection.description)}: {counted(found.n_failed, 'failed run')}"
    if found.n_grouped < found.n_failed:
        heading += f", of which the newest {found.n_grouped:,} are grouped"
    shown, rest = found.groups[:most], found.groups[most:]
    hint = "Add --dataset NAME to keep them as tasks, or --group ID for one group."
    if rest:
        runs = counted(sum(group.n for group in rest), "run")
        hint = f"And {counted(len(rest), 'group')} of {runs}; --limit shows them. {hint}"
    blocks = [*map(group_lines, shown), [Text(hint, "dim")] if shown else []]
    print_lines([Text(heading, "bold")], *blocks)


def group_lines(group: FailureGroup, *, with_examples: bool = True) -> Iterator[Line]:
    shared = SHARED[group.kind].format(name=group.subject) + (
        f": {group.text}" if group.text else ""
    )
    size = counted(group.n, "run")
    yield Text.assemble(
        (group.id, "cyan"), "  ", (size, "bold"), "  ", one_line(group.name or shared, 200)
    )
    if group.name:
        yield (2, Text(one_line(shared, 200)))
    for example in group.examples if with_examples else ():
        yield (2, Text(one_line(f"{example.run_id}  {example.input}", 78), "dim"))
