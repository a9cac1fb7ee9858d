"""A board in the terminal, laid out for 80 columns."""

import shlex
import textwrap
from collections.abc import Iterator
from itertools import chain

from rich.cells import cell_len
from rich.text import Text

from pentad.board.build import Board
from pentad.board.findings import Finding
from pentad.board.groups import PERIOD_SECONDS
from pentad.board.regression import Regression
from pentad.board.sample import Estimate
from pentad.board.totals import BoardGroup
from pentad.board.verifiers import with_languages_joined
from pentad.board.wording import NOT_MEASURED, shown, shown_interval
from pentad.cli.terminal.cascade_view import threshold_lines
from pentad.cli.terminal.columns import WIDTH, Line, aligned, name_list, one_line, print_lines
from pentad.cli.terminal.output import print_json
from pentad.figures.figure import AXES, Figure, all_figures
from pentad.text.terminal import printable
from pentad.text.wording import counted

_FEW = 3  # rows of tools and agents, unless everything is asked for
_SHOWN_K = 4
_PASS_K_WIDTH = len("pass@k (any passes)  ")
_UNKNOWN = "-"
_SAID_BY = {"person": "by people", "reported": "reported", "judge": "by a judge", "rule": "by rule"}


def show_board(board: Board, as_json: bool, *, everything: bool = False) -> None:
    """`everything` shows every figure, tool and agent, not just the headlines."""
    if as_json:
        return print_json(board.to_json())
    if not board.n_runs:
        return print_lines(_heading(board))
    print_lines(
        chain(_heading(board), _figures(board, everything)),
        _cascade(board, everything),
        _groups(board),
        chain(_findings(board, everything), _causes(board, everything)),
        chain(_metrics(board), _tools(board, everything), _agents(board, everything)),
    )


def _heading(board: Board) -> Iterator[Line]:
    chosen = board.selection
    if board.batch is not None:
        title = board.batch
        size = f"{counted(board.n_runs, 'run')} of {counted(board.n_tasks, 'task')}"
    else:
        title, size = "production", counted(board.n_runs, "trace")
    size += chosen.narrowing
    if board.n_runs and board.n_ungraded == board.n_runs:
        size += ", none graded"
    heading = Text.assemble((one_line(title), "bold"), f": {one_line(size)}")
    legend = Text("(95% intervals in brackets)", "dim")
    if not board.n_runs:
        yield heading
    elif heading.cell_len + 1 + len(legend) <= WIDTH:
        yield Text.assemble(heading, " ", legend)
    else:
        yield from (heading, legend)
    yield from (Text(note, "yellow") for note in board.notes)


def _figures(board: Board, everything: bool) -> Iterator[Line]:
    by_axis = {axis: board.leading_figures(axis) for axis in AXES}
    if everything:
        by_axis = {axis: [f for f in all_figures().values() if f.axis == axis] for axis in AXES}
    every = [figure for figures in by_axis.values() for figure in figures]
    folded = [f for f in every if board.figures[f.name].value is None and not everything]
    width = 2 + max((len(figure.name) for figure in every if figure not in folded), default=0)
    width = max(width, _PASS_K_WIDTH * (len(board.pass_k) > 1))
    for axis, some in by_axis.items():
        if not (figures := [figure for figure in some if figure not in folded]):
            continue
        yield Text.assemble((axis.capitalize(), "bold cyan"), (f"  {AXES[axis]}", "dim"))
        for figure in figures:
            yield from _figure_lines(board, figure, width)
        if axis == "outcome" and len(board.pass_k) > 1:
            yield from _pass_k(board, width, everything)
    if folded:
        waits = any(map(board.awaits, folded))
        why = "the batch is not finished" if waits else "`pentad board --all` says why"
        names = ", ".join(figure.name for figure in folded)
        yield Text(f"{NOT_MEASURED.capitalize()}: {names} ({why})", "dim")
    if board.batch is not None and board.figures["claim_verified_rate"].value not in (None, 1):
        yield (2, Text("`pentad claims` lists the unsupported claims, with their evidence.", "dim"))
    for use in with_languages_joined(board.verifiers):
        yield (2, Text(f"* {one_line(use.description)}", "dim"))


def _cascade(board: Board, everything: bool) -> Iterator[Line]:
    if board.cascade_figures and not everything:
        yield Text.assemble(("Cascade", "bold cyan"), ("  Is the gate worth it?", "dim"))
        width = 2 + max(len(figure.name) for figure in board.cascade_figures)
        for figure in board.cascade_figures:
            yield from _figure_lines(board, figure, width)
    yield from threshold_lines(board.gate_thresholds)


def _figure_lines(board: Board, figure: Figure, width: int) -> Iterator[Line]:
    """What does not fit on the line continues under the value."""
    found = board.figures[figure.name]
    name = figure.name + ("*" if figure.by_verifier and found.value is not None else "")
    line = Text(f"  {name:<{width}}")
    if found.value is None:
        why = "the batch is not finished" if board.awaits(figure) else f"needs {figure.needs}"
        first, *rest = textwrap.wrap(f"{NOT_MEASURED}: {why}", WIDTH - len(line))
    else:
        line.right_crop(1)  # the gap after the name makes room for a small cost
        line.append(f"{shown(found.value, figure.unit):>9}", "bold" if figure.headline else "")
        line.append(f"  {_interval(found, figure):<20} ")
        first, rest = f"n={found.n:,}", []
        if remark := board.remarks.get(figure.name):
            fits = len(line) + len(f"{first}, {remark}") <= WIDTH
            first, rest = (f"{first}, {remark}", []) if fits else (first, [remark])
    yield line.append(first, "dim")
    if fixed := board.corrected_figures.get(figure.name):
        interval = f"({shown_interval(fixed.low, fixed.high, figure.unit)})"
        rest.append(f"{shown(fixed.value, figure.unit):>8}  {interval:<20} corrected for errors")
    yield from ((2 + width, Text(part, "dim")) for part in rest)


def _interval(found: Estimate, figure: Figure) -> str:
    if found.low is None:
        return "(one task)"
    if found.low == found.high:
        return "(all tasks alike)"
    return f"({shown_interval(found.low, found.high, figure.unit)})"


def _pass_k(board: Board, width: int, everything: bool) -> Iterator[Text]:
    rows = board.pass_k
    if len(rows) > _SHOWN_K and not everything:
        rows = [*rows[: _SHOWN_K - 1], rows[-1]]
    for start in range(0, len(rows), _SHOWN_K):
        some = rows[start : start + _SHOWN_K]
        hats = [f"k={row.k} {row.pass_hat_k.value:.3f}" for row in some]
        ats = [f"k={row.k} {row.pass_at_k.value:.3f}" for row in some]
        if len(rows) == 2:  # with k=1, both are one number
            both = f"k=2 {rows[1].pass_hat_k.value:.3f}, {rows[1].pass_at_k.value:.3f}"
            yield Text.assemble(
                f"  {'pass^k, pass@k':<{width}}{both}", ("  (all, any pass)", "dim")
            )
            return
        for name, cells in (("pass^k (all pass)", hats), ("pass@k (any passes)", ats)):
            yield Text(f"  {name:<{width}}{'  '.join(cells)}")


def _findings(board: Board, everything: bool) -> Iterator[Line]:
    if not board.findings:
        yield Text.assemble(("Findings", "bold"), ("  None in what could be checked.", "dim"))
    else:
        yield Text("Findings", "bold")
    for finding in board.findings:
        text = Text.assemble((finding.code, "bold yellow"), f": {one_line(finding.message)}")
        yield (2, text)
        if isinstance(finding, Regression):
            yield from _explained(board, finding)
        else:
            yield from _behind(finding, everything)
    if board.flaky_tasks and not any(finding.task_ids for finding in board.findings):
        yield (2, name_list("flaky tasks: ", board.flaky_tasks, lines=1))


def _explained(board: Board, found: Regression) -> Iterator[Line]:
    for entry in found.explained_by[1:]:
        said = f"The same runs have {entry.where}." if entry.same_runs_as else None
        yield (4, Text(one_line(said or entry.sentence(found.unit))))
    if found.also:
        yield (4, name_list("with it: ", found.also, lines=2))
    yield (4, _runs_of(found, lines=1))
    yield from _next_steps(board, found)


def _next_steps(board: Board, found: Regression) -> Iterator[Line]:
    """Commands for the runs of the first explanation. They do not wrap, so they can be pasted."""
    if found.unit not in ("share", "score"):  # a slow or dear run is no failure
        return
    where = next((entry.where for entry in found.explained_by if entry.where), "")
    conditions = [*(each.on_one_line() for each in board.selection.filters), where]
    until = found.until or (board.selection.until and board.selection.until.isoformat())
    words = ["--production", "--since", found.since.removesuffix("+00:00")]
    words += ["--until", until.removesuffix("+00:00")] if until else []
    words += [word for each in conditions if each for word in ("--where", each)]
    of_claims = not found.is_metric and all_figures()[found.figure].of_claims
    for command in ("claims", "failures") if of_claims else ("failures",):
        yield (4, Text(printable(shlex.join(["pentad", command, *words])), "dim", no_wrap=True))


def _runs_of(finding: Finding, lines: int) -> Text:
    label = "some of the runs: " if finding.may_have_more_runs else "runs: "
    return name_list(label, finding.run_ids, lines=lines)


def _behind(finding: Finding, everything: bool) -> Iterator[Line]:
    lists = [_runs_of(finding, lines=20 if everything else 1)]
    if finding.task_ids:
        lists.insert(0, name_list("tasks: ", finding.task_ids, lines=20 if everything else 2))
    joined = Text("; ", "dim").join(lists)
    yield from ((4, part) for part in ([joined] if joined.cell_len <= WIDTH - 4 else lists))


def _causes(board: Board, everything: bool) -> Iterator[Line]:
    """As running text, since a table of them would cost a line each."""
    counts = board.causes if everything else board.causes[:_FEW]
    parts = []
    for count in counts:
        sources = [f"{n:,} {_SAID_BY[source]}" for source, n in count.by_source.items() if n]
        parts.append(f"{count.root_cause}: {', '.join(sources)}")
    if hidden := len(board.causes) - len(counts):
        parts.append(f"{hidden} more in `pentad causes`")
    if parts:
        yield Text.assemble(("Causes", "bold"), f"  {'; '.join(parts)}")


def _metrics(board: Board) -> Iterator[Line]:
    rows = [
        [
            name,
            _UNKNOWN if found.mean is None else shown(found.mean, "score"),
            shown_interval(found.low, found.high, "score"),
            _UNKNOWN if found.pass_rate is None else shown(found.pass_rate, "share"),
            *(f"{count:,}" for count in (found.scored, found.skipped, found.errors)),
        ]
        for name, found in board.metrics.items()
    ]
    yield from aligned(["Metrics", "mean", "95%", "passed", "scored", "skipped", "errors"], rows)
    for name, found in board.corrected.items():
        labels = counted(found.n, "label") + ("" if found.random else " (no random sample)")
        if fixed := found.corrected:
            interval = shown_interval(fixed.low, fixed.high, "share")
            said = f"passes {shown(fixed.value, 'share')} ({interval}) as corrected by {labels}."
        else:
            said = f"has {labels}: too few to correct its rate."
        yield (2, Text(" ".join([one_line(name), said, *found.warnings]), "dim"))


def _tools(board: Board, everything: bool) -> Iterator[Line]:
    tools = board.tools
    if not everything and len(tools) > _FEW + 1:
        by_trouble = sorted(tools, key=lambda tool: (-tool.failed, -tool.empty, -tool.calls))
        tools = by_trouble[:_FEW]
    rows = [
        [
            tool.tool_name,
            *(f"{n:,}" for n in (tool.calls, tool.errors, tool.failed, tool.empty)),
            _UNKNOWN if tool.avg_latency is None else shown(tool.avg_latency, "ms"),
        ]
        for tool in tools
    ]
    yield from aligned(["Tools", "calls", "errors", "failed", "empty", "latency"], rows)
    yield from _more(len(board.tools) - len(tools))


def _agents(board: Board, everything: bool) -> Iterator[Line]:
    if not everything and [agent.agent_name for agent in board.agents] == ["(unnamed)"]:
        return
    agents = board.agents if everything else board.agents[: 2 * _FEW]
    rows = [
        [
            agent.agent_name,
            f"{agent.turns:,}",
            f"{agent.tool_calls:,}",
            _UNKNOWN if agent.total_tokens is None else shown(agent.total_tokens, "tokens"),
            _UNKNOWN if agent.cost_usd is None else shown(agent.cost_usd, "usd"),
        ]
        for agent in agents
    ]
    yield from aligned(["Agents", "turns", "tool calls", "tokens", "cost"], rows)
    yield from _more(len(board.agents) - len(agents))


def _more(hidden: int) -> Iterator[Text]:
    if hidden:
        yield Text(f"  and {hidden:,} more; `pentad board --all` shows everything", "dim")


def _groups(board: Board) -> Iterator[Line]:
    """A column for each group if they fit, or else a row for each, in as many tables as needed."""
    if not board.groups:
        return
    figures = [f for axis in AXES for f in board.leading_figures(axis)]
    with_intervals = board.by not in PERIOD_SECONDS
    columns = {"runs": [f"{group.n_runs:,}" for group in board.groups]}
    for figure in figures:
        if board.figures[figure.name].value is not None:
            columns[figure.name] = [_cell(g, figure, with_intervals) for g in board.groups]
    for name in board.metrics:
        columns[one_line(name, 30)] = [_metric_cell(group, name) for group in board.groups]
    title, keys = f"By {board.by}", [_key(group, board.by) for group in board.groups]
    across = [[name, *cells] for name, cells in columns.items()]
    widths = [
        2 + max(map(cell_len, column)) for column in zip([title, *keys], *across, strict=True)
    ]
    if with_intervals and sum(widths) <= WIDTH:  # a few groups read best side by side
        yield from aligned([title, *keys], across, name_width=0)
        return
    room = WIDTH - max(len(title), *(2 + cell_len(key) for key in keys))
    tables: list[list[str]] = [[]]
    left = room
    for name, cells in columns.items():
        width = 2 + max(map(cell_len, [name, *cells]))
        if width > left and tables[-1]:
            tables.append([])
            left = room
        tables[-1].append(name)
        left -= width
    for names in tables:
        rows = zip(keys, *(columns[name] for name in names), strict=True)
        yield from aligned([title, *names], list(rows), name_width=0)


def _key(group: BoardGroup, by: str | None) -> str:
    if by in PERIOD_SECONDS:
        return str(group.key)[:10] if by != "hour" else f"{str(group.key)[:16].replace('T', ' ')}Z"
    if isinstance(group.key, bool):
        return "yes" if group.key else "no"
    return "(none)" if group.key is None else one_line(str(group.key), 28)


def _metric_cell(group: BoardGroup, name: str) -> str:
    """With its n where that is not the group's runs, as for a sample."""
    found = group.metrics[name]
    if found.mean is None:
        return _UNKNOWN
    return shown(found.mean, "score") + (f" n={found.scored:,}" * (found.scored != group.n_runs))


def _cell(group: BoardGroup, figure: Figure, with_interval: bool) -> str:
    found = group.figures[figure.name]
    if found.value is None:
        return _UNKNOWN
    value = shown(found.value, figure.unit)
    interval = with_interval and shown_interval(found.low, found.high, figure.unit)
    return f"{value} ({interval.replace(' to ', '–')})" if interval else value
