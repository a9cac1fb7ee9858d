"""Run an example's shell lines: `pentad` in this process, and `curl` in bash."""

import csv
import io
import os
import re
import shlex
import subprocess
from datetime import date
from pathlib import Path

from tests.promises.tour import printed
from tests.support.commands import all_commands, command_at, flags_of, pentad
from tests.support.needs import ROOT

DOCUMENTED_ADDRESS = "http://127.0.0.1:8700"
NEVER_END = ("serve", "worker")
# These are not run: they install or set up, or need a suite of the user's own.
OTHER_PROGRAMS = ("pip", "export", "pytest", "deepeval")


def lines_of(example):
    text = example.content.replace("\\\n", " ")
    if example.info == "console":
        return re.findall(r"^\$ (.*)", text, re.MULTILINE)
    return [line for line in text.splitlines() if line.partition("#")[0].strip()]


def check_usage(words):
    """Raises where the real parser would refuse a command's flags or arguments."""
    name, rest = command_at(words)
    all_commands()[name].make_context(f"pentad {name}", rest)


def check_flags(words):
    """For a command that a sentence mentions in part."""
    name, rest = command_at(words)
    assert name or words[0].startswith("-"), f"There is no `pentad {words[0]}`"
    flags = {word for word in rest if word.startswith("--")}
    assert flags <= {*flags_of(name), "--help"}, f"pentad {shlex.join(words)}"


def run_shell(example, address):
    """`address` starts the test's own server, and gives its URL."""
    lines = lines_of(example)
    # What follows a switch to another database can only be checked.
    is_elsewhere = any(re.match(r"export PENTAD_DB=", line) for line in lines[:2])
    if re.search(r"curl |--server ", example.content):
        addresses = set(re.findall(r'https?://[^/\s"$]+', example.content))
        assert addresses == {DOCUMENTED_ADDRESS}, "An example may only reach the test's own server."
        lines = [line.replace(DOCUMENTED_ADDRESS, address()) for line in lines]
    if "() {" in lines[0]:  # the other lines call this function
        _curl("\n".join(lines))
        return
    for line in lines:
        if line.startswith("curl"):
            _curl(line)
            continue
        line = os.path.expandvars(line.replace("$(date +%F)", str(date.today())))
        program, *words = shlex.split(line, comments=True)
        if program == "pentad":
            _pentad(words, check_only=is_elsewhere)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text(), line
        elif program == "python":
            assert (ROOT / words[1].replace(".", "/")).with_suffix(".py").exists(), line
        else:
            assert program in OTHER_PROGRAMS, f"No way to run or check: {line}"


def _pentad(words, *, check_only):
    words, output = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
    check_usage(words)
    if "KEY_ID" in words:
        words[words.index("KEY_ID")] = printed("keys list")[-1]["id"]
    if check_only or words[0] in NEVER_END:
        return
    outside = [word for word in words if re.match(r"[/~]|\.\.|postgres", word)]
    assert not outside, "An example may only write in its own folder."
    done = pentad(*words)
    allowed = (0, 1) if words[0] == "gate" else (0,)
    assert done.returncode in allowed, f"pentad {shlex.join(words)}\n{done.stderr}"
    if output:
        text = _labelled(done.stdout) if words[0] == "label" else done.stdout
        Path(output).write_text(text, "utf-8")


def _labelled(sheet):
    """As a person would hand a sample back."""
    rows, filled = list(csv.DictReader(io.StringIO(sheet))), io.StringIO()
    writer = csv.DictWriter(filled, rows[0])
    writer.writeheader()
    writer.writerows(row | {"label": "pass"} for row in rows)
    return filled.getvalue()


def _curl(script):
    strict = 'set -e; curl() { command curl --noproxy "*" --fail-with-body "$@"; }\n'
    done = subprocess.run(["bash", "-c", strict + script], capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}"
