"""How a prompt's versions are written. Confident AI's clients expect `00.00.01` for the first."""

import re

# A commit's hash starts with its number, so a trace that has only the hash still tells its version.
_HASH = re.compile(r"v(\d{1,9})-[0-9a-f]{12}")
_WRITTEN = re.compile(r"(\d{2,5})\.(\d\d)\.(\d\d)|v?(\d{1,9})", re.ASCII)


def version_name(number: int) -> str:
    return f"{number // 10_000:02}.{number // 100 % 100:02}.{number % 100:02}"


def version_number(name: str) -> int | None:
    """`00.00.03`, `v3` and `3` are one version."""
    found = _WRITTEN.fullmatch(name)
    return int("".join(filter(None, found.groups()))) if found else None


def commit_hash(number: int, random_hex: str) -> str:
    return f"v{number}-{random_hex[:12]}"


def version_in(commit: str | None) -> str | None:
    found = _HASH.fullmatch(commit) if commit else None
    return version_name(int(found[1])) if found else None
