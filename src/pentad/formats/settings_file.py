"""Read the settings from arguments, the environment and `pentad.toml`."""

import dataclasses
import json
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args, get_type_hints

from pentad.model.errors import InputError, did_you_mean
from pentad.model.problems import UNKNOWN_KEY, Advice, problems, refusal
from pentad.model.settings import Price, Settings


def load_settings(
    *, db: str | None = None, judge: str | None = None, verifier: str | None = None
) -> Settings:
    """Arguments win over the environment, and that over the file."""
    settings = _read()
    return dataclasses.replace(
        settings,
        db=db or os.environ.get("PENTAD_DB") or settings.db,
        judge=judge or os.environ.get("PENTAD_JUDGE") or settings.judge,
        verifier=verifier or os.environ.get("PENTAD_VERIFIER") or settings.verifier,
    )


def _read() -> Settings:
    named = os.environ.get("PENTAD_CONFIG")
    path = Path(named or "pentad.toml")
    if not path.exists():
        if named:
            raise InputError(f"PENTAD_CONFIG names {path}, which does not exist.")
        return Settings()
    try:
        written = json.dumps(tomllib.loads(path.read_text("utf-8-sig")), default=str)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and a Windows path single ones."
        ) from None
    from pydantic import TypeAdapter, ValidationError  # slow to import, and most have no file

    try:  # As JSON, since only there does strictness let a table stand for a dataclass.
        return TypeAdapter(Settings).validate_json(written, strict=True, extra="forbid")
    except ValidationError as error:
        found = (
            e | {"input": _advice(e)} if e["type"] in UNKNOWN_KEY else e for e in error.errors()
        )
        raise refusal(str(path), problems(found)) from None


def _advice(unknown: Mapping[str, Any]) -> Advice:
    *above, key = unknown["loc"]
    tables = get_type_hints(Settings)
    record = tables[above[0]] if above else Settings
    record = get_args(record)[1] if above[1:] else record  # a table of named tables
    if record is Price and isinstance(unknown["input"], dict):
        return Advice(' A name with a dot needs quotes, as in [prices."gpt-4.1"].')
    if key in tables:
        return Advice(" It belongs at the top of the file, above the first [table].")
    for name, table in tables.items():
        if dataclasses.is_dataclass(table) and key in get_type_hints(table):
            return Advice(f" It belongs under [{name}].")
    known = list(get_type_hints(record))
    return Advice(did_you_mean(key, known) or f" These exist: {', '.join(known)}.")
