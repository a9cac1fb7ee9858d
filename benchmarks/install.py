"""The size of an install: `pip install` of the checkout into a new environment, at the newest
versions that resolve, and then of each extra on top of the ones before it. A size is the sum of the
files that pip adds, bytecode included. The verifier's models are downloaded later, and not counted.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import ROOT, Measurement, main


def mebibytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if path.is_file()) / 2**20


def measure(scale: float) -> Iterator[Measurement]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)

        def added_by(requirement: str) -> float:
            before = mebibytes(folder)
            install = [folder / "bin" / "pip", "install", "--quiet", "--disable-pip-version-check"]
            subprocess.run([*install, requirement], check=True)
            return mebibytes(folder) - before

        yield Measurement("The base install", added_by(str(ROOT)), "MiB", at_most=400)
        for extra in ("postgres", "workers", "autogen"):
            yield Measurement(f"Added by `{extra}`", added_by(f"{ROOT}[{extra}]"), "MiB")


if __name__ == "__main__":
    main(measure)
