"""What every benchmark shares: its arguments, its results, and environments for peers.

A benchmark module has a docstring that states its method, a `measure(scale)` that yields
`Measurement`s, and ends with `if __name__ == "__main__": main(measure)`.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
RELEASED = "505d82a4fe95bd79b5eb19624b3027100c0c5f3f"


@dataclass(frozen=True)
class Measurement:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def target(self) -> str:
        if self.at_least is not None and self.at_most is not None:
            return f"{self.at_least:g} to {self.at_most:g}"
        if self.at_least is not None:
            return f"≥ {self.at_least:g}"
        return "" if self.at_most is None else f"≤ {self.at_most:g}"

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least and (
                self.at_most is None or self.value <= self.at_most
            )
        return None if self.at_most is None else self.value <= self.at_most

    def row(self) -> str:
        value = f"{self.value:,.0f}" if abs(self.value) >= 1000 else f"{self.value:.3g}"
        verdict = {True: "met", False: "**missed**", None: ""}[self.met]
        return f"| {self.name} | {f'{value} {self.unit}'.strip()} | {self.target} | {verdict} |"


def peer_python(name: str, *requirements: str) -> Path:
    """The interpreter of an environment that holds a peer, so that it never mixes with ours."""
    folder = ROOT / f".venv-{name}"
    python, installed = folder / "bin" / "python", folder / "installed.json"
    if not installed.exists() or json.loads(installed.read_text()) != list(requirements):
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", *requirements], check=True)
        installed.write_text(json.dumps(requirements))
    return python


def released_source() -> Path:
    """A folder that holds the package as 0.1.0 had it, to put on PYTHONPATH."""
    folder = ROOT / ".venv-released"
    if not (folder / "src").is_dir():
        folder.mkdir(exist_ok=True)
        archive = subprocess.check_output(["git", "archive", RELEASED, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder / "src"


def main(measure: Callable[[float], Iterable[Measurement]]) -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the usual size")
    parser.add_argument("--out", type=Path, help="also write the measurements here, as JSON")
    arguments = parser.parse_args()
    measured = []
    for measurement in measure(arguments.scale):
        print(measurement.row(), flush=True)
        measured.append(asdict(measurement))
    if arguments.out:
        arguments.out.write_text(json.dumps(measured, indent=1, ensure_ascii=False) + "\n")
