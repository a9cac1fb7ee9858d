"""Alpaca's rows, where `instruction` asks and `input` is only what it applies to."""

from collections.abc import Mapping
from typing import Any

from pentad.formats import values as v
from pentad.formats.runs.column_names import plan_for
from pentad.formats.runs.translated import Translated


def recognises(columns: Mapping[str, str]) -> bool:
    if columns.get("instruction") != "instruction" or "output" not in columns:
        return False
    return (
        plan_for(tuple(columns.values()), (), False).fields.get("input", ("input",))[0] == "input"
    )


def read(row: Mapping[str, Any]) -> Translated:
    if isinstance(row.get("input"), list | dict):  # messages, or an application's arguments
        return Translated(row)
    parts = (v.take(row, column, v.text) for column in ("instruction", "input"))
    rest = {column: cell for column, cell in row.items() if column != "instruction"}
    return Translated(rest | {"input": "\n\n".join(filter(None, parts)) or None})
