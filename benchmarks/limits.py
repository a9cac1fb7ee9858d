"""Input just within each default limit, and past it, under `ulimit -v` of 2 GiB.

Each file is evaluated with `--collection basic` and no verifier, then rescored and exported, but
for the most runs. Long texts hold an emoji, which makes Python keep four bytes for each character.
Memory is the highest peak resident size of those processes. A file that is taken must pass each
command, and one that is refused must end with status 2 and name its limit; anything else stops the
benchmark.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, repeat
from pathlib import Path

import openpyxl

from benchmarks.harness import Measurement, main
from pentad.formats.tables.rows import MOST_CELLS
from pentad.model.settings import Limits

ADDRESS_SPACE_KIB = 2 << 20
LIMITS = Limits()
Content = Callable[[], Iterable[str]]


def prose(size: float) -> Iterator[str]:
    sentence = "It is as it was, at 9 or so. "
    return chain("🙂", repeat(sentence * 100, int(size) // (100 * len(sentence))))


def line(size: float) -> Iterator[str]:
    return chain(['{"input": "?", "expected": "No", "output": "'], prose(size), ['"}\n'])


def listing(opening: str, item: str, count: float, closing: str) -> Iterator[str]:
    return chain([opening], repeat(f"{item}," * 100, int(count) // 100), [item, closing])


def row(size: int) -> str:
    return json.dumps({"output": "".join(prose(size))}, ensure_ascii=False)


def otlp_spans(count: int) -> Iterator[str]:
    for trace in range(1, count // 5):
        spans = [{"traceId": f"{trace:032x}", "spanId": f"{n:016x}"} for n in range(1, 6)]
        yield json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def write(path: Path, content: Iterable[str]) -> None:
    """Content that starts with the word xlsx is the rows of a workbook."""
    pieces = iter(content)
    if (first := next(pieces)) == "xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for cells in pieces:
            sheet.append(cells.strip().split(","))
        return book.save(path)
    with path.open("w", encoding="utf-8") as file:
        file.writelines(chain([first], pieces))


RUN, DOCUMENT = LIMITS.run_bytes * 0.99, LIMITS.document_bytes * 0.99
STEP = '{"message_type": "agent_message", "content": "a"}'
HEADER = "output," + ",".join(f"c{n}x" for n in range(99)) + "\n"
WIDE = ",".join(["ab"] * 100) + "\n"
TAKEN: dict[str, Content] = {
    "The largest run": lambda: line(RUN),
    "Twelve of them": lambda: chain.from_iterable(line(RUN) for _ in range(12)),
    "A run with the most steps": lambda: listing('{"events": [', STEP, RUN / 620, "]}"),
    "A run with the most values": lambda: listing(
        '{"output": "a", "metadata": {"a": [', "{}", LIMITS.values * 0.49, "]}}"
    ),
    "The largest JSON document": lambda: listing('{"runs": [\n', row(6000), DOCUMENT / 6000, "]}"),
    "A JSON list of 300 MB on one line": lambda: listing("[", row(60_000), 5000, "]"),
    "The largest table": lambda: chain(
        ["output\n"], repeat(f'"{"".join(prose(6000))}"\n', int(DOCUMENT) // 5810)
    ),
    "A table with the most cells": lambda: chain(
        [HEADER],
        repeat(WIDE, MOST_CELLS // 100 - 2),
    ),
    "A workbook of a million cells": lambda: chain(["xlsx", HEADER], repeat(WIDE, 10_000)),
    "The most OTLP spans": lambda: otlp_spans(LIMITS.document_bytes // 256),
    "The most runs": lambda: (f'{{"input": "{n}", "output": "a"}}\n' for n in range(LIMITS.runs)),
}
REFUSED: dict[str, Content] = {
    "A line of 200 MB": lambda: line(200e6),
    "A run of 60 MB": lambda: line(60e6),
    "A list's item of 200 MB": lambda: chain("[", line(200e6), "]"),
    "A JSON document of 200 MB": lambda: listing('{"runs": [\n', row(6000), 34_000, "]}"),
    "A line of 20 million values": lambda: listing('{"a": [', "{}", 20e6, "]}"),
    "A run of a million steps": lambda: listing('{"events": [', STEP, 1e6, "]}"),
    "A table of 200 MB": lambda: chain(["output\n"], repeat("a" * 999 + "\n", 200_000)),
    "A table of 20 million cells": lambda: chain(["output\n"], repeat(WIDE, 200_000)),
}


def limited(folder: Path, *arguments: str) -> tuple[int, str, float]:
    """The exit status, standard error and peak MiB of one command."""
    script = f'ulimit -v {ADDRESS_SPACE_KIB}; exec "$@"'
    command = ["bash", "-c", script, "-", sys.executable, "-m", "pentad", *arguments]
    environment = os.environ | {"PENTAD_VERIFIER": "none"}
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=said
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        said.seek(0)
        return process.returncode, said.read(), usage.ru_maxrss / 1024


def peak_of(content: Content, *, is_taken: bool) -> float:
    commands = [("eval", "input", "--batch", "b", "--collection", "basic")]
    if is_taken and content is not TAKEN["The most runs"]:
        commands += [("rescore", "b"), ("export", "b")]
    peaks = []
    with tempfile.TemporaryDirectory() as name:
        write(Path(name, "input"), content())
        for command in commands:
            status, said, peak = limited(Path(name), *command)
            if status != (0 if is_taken else 2) or not (is_taken or " over " in said):
                raise AssertionError(f"pentad {command[0]} ended with {status}: {said[-500:]}")
            peaks.append(peak)
    return max(peaks)


def measure(scale: float) -> Iterator[Measurement]:
    for name, content in REFUSED.items():
        yield Measurement(
            f"Refused: {name[0].lower()}{name[1:]}", peak_of(content, is_taken=False), "MiB"
        )
    for name, content in TAKEN.items():
        yield Measurement(name, peak_of(content, is_taken=True), "MiB", at_most=1536)


if __name__ == "__main__":
    main(measure)
