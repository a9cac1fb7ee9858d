"""Read the settings from arguments, the environment and `pentad.toml`.

The file is checked against the classes of `model.settings`,
so a new setting of these types needs no code here.
"""

import dataclasses
import os
import reprlib
import tomllib
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, get_args, get_origin, get_type_hints

from pentad.model.errors import InputError, did_you_mean
from pentad.model.settings import FindingMargins, Limits, Price, Settings

_LARGEST = 10**15
# No number may be negative. These may not be 0 either, since nothing could then be done.
_ABOVE_ZERO = {"concurrency", "requests_per_minute", "timeout_seconds", "max_output_tokens"}
_ABOVE_ZERO |= {"body_bytes", "cases_per_request", "requests_per_second"}
_ABOVE_ZERO |= {"at_once", "attempts", "lease_seconds"}
_ABOVE_ZERO |= {field.name for field in dataclasses.fields(Limits)}
_HIGHEST = {field.name: 1 for field in dataclasses.fields(FindingMargins)}
_HIGHEST["nesting"] = 200  # what the JSON writer can store
_WANTED = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    dict: "a table",
    list: 'a list, such as ["a", "b"]',
}


class _Wrong(Exception):
    pass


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
        settings: Settings = _record(Settings, tomllib.loads(path.read_text("utf-8-sig")), "")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and a Windows path single ones."
        ) from None
    except _Wrong as error:
        raise InputError(f"{path}: {error}") from None
    return settings


def _record(record: Any, table: dict[str, Any], path: str) -> Any:
    types = get_type_hints(record)
    prefix = f"{path}." if path else ""
    for key in table:
        if key not in types:
            raise _Wrong(f"there is no setting '{prefix}{key}'.{_advice(record, key, table[key])}")
    for field in dataclasses.fields(record):
        required = field.default is field.default_factory is dataclasses.MISSING
        if required and field.name not in table:
            raise _Wrong(f"[{path}] needs '{field.name}'.")
    return record(**{key: _value(types[key], table[key], prefix + key) for key in table})


def _advice(record: Any, key: str, value: Any) -> str:
    if record is Price and isinstance(value, dict):
        return ' A name with a dot needs quotes, as in [prices."gpt-4.1"].'
    tables = get_type_hints(Settings)
    if key in tables:
        return " It belongs at the top of the file, above the first [table]."
    for name, table in tables.items():
        if dataclasses.is_dataclass(table) and key in get_type_hints(table):
            return f" It belongs under [{name}]."
    known = list(get_type_hints(record))
    return did_you_mean(key, known) or f" These exist: {', '.join(known)}."


def _value(type_: Any, value: Any, path: str) -> Any:
    origin, arguments = get_origin(type_), get_args(type_)
    if origin is UnionType:
        return _value(next(one for one in arguments if one is not NoneType), value, path)
    if dataclasses.is_dataclass(type_):
        return _record(type_, _plain(dict, value, path), path)
    if origin is dict:
        entries = _plain(dict, value, path).items()
        return {key: _value(arguments[1], item, f"{path}.{key}") for key, item in entries}
    if origin is tuple:
        return tuple(_value(arguments[0], item, path) for item in _plain(list, value, path))
    if type_ in (int, float):
        return _number(type_, value, path)
    if type_ is str and value == "":
        raise _Wrong(f"'{path}' cannot be empty text. Give a value, or remove it.")
    return _plain(type_, value, path) if type_ in _WANTED else value


def _plain(type_: type, value: Any, path: str) -> Any:
    if type(value) is not type_ and not (type_ is float and type(value) is int):
        raise _Wrong(f"'{path}' must be {_WANTED[type_]}, not {reprlib.repr(value)}.")
    return value


def _number(type_: type, value: Any, path: str) -> Any:
    number, name = _plain(type_, value, path), path.rpartition(".")[2]
    highest = _HIGHEST.get(name, _LARGEST)
    above_zero = name in _ABOVE_ZERO
    if not 0 <= number <= highest or (above_zero and number == 0):
        lowest = "above 0" if above_zero else "0 or more"
        raise _Wrong(f"'{path}' must be {lowest} and at most {highest:,}, not {number}.")
    return type_(number)
