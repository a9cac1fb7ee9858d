"""Record what this version promises: python -m tests.promises.record [--replace]"""

import argparse
import gzip
import json
import tempfile
import tomllib
from pathlib import Path

import yaml

from pentad.store.backup import back_up
from tests.promises.surface import surface
from tests.promises.tour import take_tour
from tests.support.needs import ROOT

RELEASES = Path(__file__).with_name("releases")
HEADING = """\
# What pentad {version} offers. A later release may add to any list, except one of requirements.
# After = comes a name's type, default or axis; `cases@1` is a parameter's position.
"""
# A later release may word things better, or have a better method for intervals.
NOT_PROMISED = {
    "message",
    "notes",
    "summary",
    "warnings",
    "needs",
    "remark",
    "low",
    "high",
    "p_value",
}


def releases():
    return sorted(path.parent for path in RELEASES.glob("*/surface.yaml"))


def _promised(value):
    if isinstance(value, dict):
        return {key: _promised(inner) for key, inner in value.items() if key not in NOT_PROMISED}
    return [_promised(item) for item in value] if isinstance(value, list) else value


def record(version, scratch):
    tour = take_tour(scratch)
    back_up(str(scratch / ".pentad" / "pentad.db"), scratch / "store.db")
    store = (scratch / "store.db").read_bytes()
    assert str(scratch).encode() not in store, "the store names a folder of this machine"
    stored = tour["stored"]
    stored |= {part: _promised(stored[part]) for part in ("commands", "replies")}
    # A built-in collection is part of the program, and not of the store.
    listed = stored["commands"]["collections list"]
    listed[:] = [each for each in listed if each.get("id")]
    names = yaml.safe_dump(surface(tour), default_flow_style=None, sort_keys=False, width=88)
    folder = RELEASES / version
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "store.db.gz").write_bytes(gzip.compress(store, mtime=0))
    (folder / "store.json").write_text(json.dumps(stored, indent=1) + "\n")
    (folder / "surface.yaml").write_text(HEADING.format(version=version) + names, "utf-8")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replace", action="store_true", help="for a version not yet released")
    replace = parser.parse_args().replace
    version = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["version"]
    if (RELEASES / version).exists() and not replace:
        parser.error(f"{version} is recorded. Raise the version, or add --replace if unreleased.")
    with tempfile.TemporaryDirectory() as scratch:
        print(f"Wrote {record(version, Path(scratch)).relative_to(ROOT)}")


if __name__ == "__main__":
    main()
