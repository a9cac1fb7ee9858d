"""Read the settings from arguments, the environment and `pentad.toml`."""

import dataclasses
import os
import tomllib
from pathlib import Path

from pentad.model.settings import Settings


def load_settings(
    *, db: str | None = None, judge: str | None = None, verifier: str | None = None
) -> Settings:
    settings = _read(Path(os.environ.get("PENTAD_CONFIG", "pentad.toml")))
    return dataclasses.replace(
        settings,
        db=db or os.environ.get("PENTAD_DB") or settings.db,
        judge=judge or os.environ.get("PENTAD_JUDGE") or settings.judge,
        verifier=verifier or os.environ.get("PENTAD_VERIFIER") or settings.verifier,
    )


def _read(path: Path) -> Settings:
    if not path.exists():
        return Settings()
    from pydantic import TypeAdapter

    return TypeAdapter(Settings).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
