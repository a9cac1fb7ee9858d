"""Run the benchmarks and write docs/measurements.md.

`python -m benchmarks NAME…` runs only those, and leaves the other sections as they are.
"""

import ast
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import ROOT, Measurement

PAGE = ROOT / "docs" / "measurements.md"
INTRODUCTION = """\
# Measurements

`make bench` writes this page. Each section is one script in `benchmarks/`, which takes
`--scale 10` for ten times the size. Each figure is from one run on a virtual machine, and times
move by a fifth or so from run to run, and by about twofold between some machines: trust the
ratios to a peer more than the times.

The targets are for the usual sizes. Beyond them, the time and memory of a batch's board, of the
list of batches and of a search on SQLite that finds nothing grow in proportion to the runs.

Not measured: how well the LLM metrics' prompts agree with people, any paid judge's real latency or
cost, workers on more than one machine, and any system but Linux on x86-64.
"""


def machine() -> str:
    described = Path("/proc/cpuinfo").read_text()
    cpu = re.search(r"model name\s*: (.*)", described)
    name = (cpu[1] if cpu else platform.machine()) + (" with VNNI" if "vnni" in described else "")
    return f"{os.cpu_count()} cores ({name}), Python {platform.python_version()}"


def measured_by(script: Path) -> list[Measurement]:
    with tempfile.NamedTemporaryFile("r") as out:
        command = [sys.executable, "-m", f"benchmarks.{script.stem}", "--out", out.name]
        subprocess.run(command, check=True, cwd=ROOT)
        return [Measurement(**measured) for measured in json.load(out)]


def section(script: Path, measurements: list[Measurement]) -> str:
    rows = [measurement.row() for measurement in measurements]
    method = ast.get_docstring(ast.parse(script.read_text()))
    table = ["| What | Measured | Target | |", "|---|---|---|---|", *rows]
    how = f"`python -m benchmarks.{script.stem}` on {machine()}."
    return f"## {script.stem}\n\n{method}\n\n{how}\n\n" + "\n".join(table) + "\n"


def main() -> None:
    scripts = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    scripts = [script for script in scripts if "\ndef measure(" in script.read_text()]
    if unknown := set(sys.argv[1:]) - {script.stem for script in scripts}:
        sys.exit(f"No such benchmark: {', '.join(sorted(unknown))}")
    written = re.split(r"(?m)^(?=## )", PAGE.read_text())[1:] if PAGE.exists() else []
    sections = {text.split()[1]: text.rstrip() + "\n" for text in written}
    for script in scripts:
        if script.stem in sys.argv[1:] or not sys.argv[1:]:
            sections[script.stem] = section(script, measured_by(script))
            kept = [sections[s.stem] for s in scripts if s.stem in sections]
            PAGE.write_text("\n".join([INTRODUCTION, *kept]))


if __name__ == "__main__":
    main()
