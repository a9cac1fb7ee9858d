"""Lines and tables that fit 80 columns, counted in cells so that Korean lines up."""

from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len, set_cell_size
from rich.text import Text

from pentad.cli.terminal.output import console
from pentad.text.terminal import printable

WIDTH = 80

Line = Text | tuple[int, Text]  # with the indent that it keeps when it wraps


def one_line(text: str, most: int | None = None) -> str:
    """Users' text with nothing in it that a terminal obeys, cut to `most` cells."""
    text = " ".join(printable(text).split())
    if most is not None and cell_len(text) > most:
        return f"{set_cell_size(text, most - 1).rstrip()}…"
    return text


def name_list(label: str, names: Sequence[str], lines: int) -> Text:
    """As many names as fit on that many indented lines, and how many do not."""
    room = (WIDTH - 4) * lines - len(f"{label}and {len(names):,} more") - 6 * (lines - 1)
    fitting: list[str] = []
    for name in names:
        name = one_line(name, 56)
        room -= cell_len(name) + 2
        if room < 0 and fitting:
            break
        fitting.append(name)
    rest = f" and {len(names) - len(fitting):,} more" if len(fitting) < len(names) else ""
    return Text(f"{label}{', '.join(fitting)}{rest}", "dim")


def aligned(
    header: Sequence[str], rows: Sequence[Sequence[str]], *, name_width: int = 32
) -> Iterator[Text]:
    """Names on the left, cut if they must be, and numbers on the right. No rows, no table."""
    if not rows:
        return
    widths = [max(map(cell_len, column)) for column in zip(header, *rows, strict=True)][1:]
    room = max(WIDTH - sum(widths) - 2 * len(widths), 12)
    names = [header[0], *(f"  {one_line(row[0], room - 2)}" for row in rows)]
    first = min(room, max(name_width, *map(cell_len, names)))
    for index, (name, row) in enumerate(zip(names, [header, *rows], strict=True)):
        cells = zip(row[1:], widths, strict=True)
        rest = "".join(" " * (2 + width - cell_len(cell)) + cell for cell, width in cells).rstrip()
        name = set_cell_size(name, first)
        yield Text(name + rest) if index else Text.assemble((name, "bold"), (rest, "dim"))


def print_lines(*sections: Iterable[Line]) -> None:
    """With an empty line between sections, and no space at the end of a line."""
    out = console()
    width = min(out.width, WIDTH)
    lines: list[Text] = []
    for section in filter(None, map(list, sections)):
        lines += [Text()] * bool(lines)
        for line in section:
            indent, text = line if isinstance(line, tuple) else (0, line)
            for part in [text] if text.no_wrap else text.wrap(out, width - indent):
                part.rstrip()
                lines.append(Text(" " * indent) + part)
    out.print(Text("\n").join(lines), soft_wrap=True)
