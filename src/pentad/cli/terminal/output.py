"""Printing: results to standard output, progress and notices to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TextIO, TypeVar

import orjson
from rich import progress as bars
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pentad.formats.output_file import whole_file
from pentad.model.progress import Progress
from pentad.text.terminal import printable

T = TypeVar("T")


def console(*, stderr: bool = False) -> Console:
    """A console on which users' text stays text: `[d1]` is no markup."""
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def print_json(value: Any, to: TextIO | None = None) -> None:
    """Dataclasses and times are written as JSON, and NaN as null."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
    output = (to or sys.stdout).buffer
    output.write(orjson.dumps(value, default=str, option=options))
    output.flush()


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for column in columns:
        table.add_column(Text(printable(column)), overflow="fold")
    for row in rows:
        table.add_row(*(Text("" if cell is None else printable(str(cell))) for cell in row))
    console().print(table)


def print_list(
    found: Sequence[T],
    as_json: bool,
    cells: Callable[[T], dict[str, object]],
    when_empty: str,
) -> None:
    """As JSON, or as a table in which `cells` gives each row, by column."""
    if as_json:
        print_json(found)
    elif rows := list(map(cells, found)):
        print_table(list(rows[0]), (list(row.values()) for row in rows))
    else:
        print(when_empty)


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A query's result, never folded. Too wide for a terminal, it gets a line for each cell."""
    header, *lines = ([_cell(value) for value in row] for row in (columns, *rows))
    widths = [max(map(cell_len, column)) for column in zip(header, *lines, strict=True)]
    out = console()
    shown: Sequence[Sequence[str]]
    if out.is_terminal and lines and sum(widths) + 2 * (len(widths) - 1) > out.width:
        widths = [max(map(cell_len, header)), 0]
        shown = [pair for line in lines for pair in (*zip(header, line, strict=True), ("", ""))]
    else:
        shown = [header, *lines]
    for line in shown:
        cells = zip(line, widths, strict=True)
        print("  ".join(cell + " " * (width - cell_len(cell)) for cell, width in cells).rstrip())


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    if isinstance(value, bool | dict | list | None):
        value = orjson.dumps(value, default=str).decode()
    return " ".join(printable(str(value)).splitlines())


class TerminalProgress(Progress):
    def __init__(self) -> None:
        # One console, so that notices and a download's bar do not draw over another bar.
        self._errors = console(stderr=True)

    def say(self, message: str) -> None:
        self._errors.print(printable(message), soft_wrap=True)

    @contextmanager
    def task(self, label: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
        with bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
            console=self._errors,
            transient=True,
            redirect_stdout=False,
            disable=not self._errors.is_terminal,
        ) as bar:
            task = bar.add_task(printable(label), total=total)
            yield lambda steps: bar.advance(task, steps)


def write_out(path: Path | None, pieces: Iterable[bytes]) -> None:
    """To a file, whole or not at all, or for None to standard output."""
    with whole_file(path) if path else nullcontext(sys.stdout.buffer) as stream:
        stream.writelines(pieces)
        stream.flush()
