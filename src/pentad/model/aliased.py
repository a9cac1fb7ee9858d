"""Configuration as a request's body, a file or a stored row has it: under Confident AI's keys.

Letter case and underscores in a key do not matter. An unknown key is refused, since a misspelt
`threshold` would otherwise pass cases at the default.
"""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import Field, fields
from datetime import date
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self, cast

from pydantic import (
    BeforeValidator,
    ConfigDict,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from pentad.model.errors import did_you_mean
from pentad.model.names import name_key
from pentad.model.problems import Advice, problems, refusal
from pentad.model.spelling import is_unknown, yes_or_no


def _text(value: Any) -> Any:
    """YAML makes a date of 2026-03-01, and an object of a sentence with a colon."""
    if isinstance(value, str | date):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str)


def _name(value: Any) -> Any:
    if isinstance(value, dict | list):
        return value
    if not (name := " ".join(_text(value).split())):
        raise ValueError("it cannot be empty")
    return name


def _share(value: Any) -> Any:
    """As in 0.8, 0,8 or 80%."""
    if isinstance(value, bool):
        return str(value)  # to be refused
    if not isinstance(value, str):
        return value
    digits = value.strip().replace(",", ".")
    try:
        return float(digits[:-1]) / 100 if digits.endswith("%") else float(digits)
    except ValueError:
        return value


def _flag(value: Any) -> Any:
    meant = yes_or_no(value) if isinstance(value, str) else None
    return value if meant is None else meant


def _table(value: Any) -> Any:
    """An object may be written as JSON text."""
    if isinstance(value, str):
        with suppress(ValueError):
            return from_json(value)  # which limits the depth
    return value


def _listed(given: Any) -> Any:
    """One object stands for a list of one, and a null in a list for nothing."""
    items = [given] if isinstance(given, Mapping) else given
    return [item for item in items if item is not None] if isinstance(items, list) else items


Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, BeforeValidator(_name)]
Share = Annotated[float, BeforeValidator(_share)]
Flag = Annotated[bool, BeforeValidator(_flag)]
Table = Annotated[dict[str, Any], BeforeValidator(_table)]
Listed = BeforeValidator(_listed)


def known_as(key: str, *others: str) -> dict[str, Any]:
    """The metadata of a field whose key is not its name in camel case, or has other spellings."""
    return {"alias": key, "others": others}


class Aliased:
    """The base of a dataclass that is read and written under such keys."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    __pydantic_config__ = ConfigDict(alias_generator=to_camel, extra="forbid", allow_inf_nan=False)

    _ignored: ClassVar[tuple[str, ...]] = ("id",)  # keys of a reply that no sender can set
    _hosted: ClassVar[tuple[str, ...]] = ()  # keys that the field `hosted` keeps as they come
    _cleared_by_null: ClassVar[tuple[str, ...]] = ()  # any other null is a key left out

    @classmethod
    def from_json(
        cls, given: Any, where: str, *, base: Self | None = None, lenient: bool = False
    ) -> Self:
        """With `base`, whatever is left out stays. `lenient` passes over unknown keys."""
        context = {cls: base, "lenient": lenient}
        try:
            read: Self = _reading(cast(type, cls)).adapter.validate_python(given, context=context)
        except ValidationError as error:
            raise refusal(where, problems(error.errors())) from None
        return read

    def by_key(self) -> dict[str, Any]:
        keys = _reading(cast(type, type(self))).keys
        return {key: getattr(self, name) for name, key in keys.items()}

    def to_json(self) -> dict[str, Any]:
        """Without what is not set, and without the id and revision, which belong to one store."""
        written: dict[str, Any] = {}
        for key, value in self.by_key().items():
            if key == "hosted":
                written |= value
            elif key not in ("id", "revision") and value not in (None, (), [], {}):
                written[key] = list(map(_as_json, value)) if type(value) in (tuple, list) else value
        return written

    @model_validator(mode="before")
    @classmethod
    def _respelt(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, Mapping):
            return given
        context, reading = info.context or {}, _reading(cast(type, cls))
        kept = base.by_key() if (base := context.get(cls)) else {}
        kept |= kept.pop("hosted", {})
        read, unknown = {}, {}
        for spelt, value in given.items():
            key = reading.spellings.get(name_key(str(spelt)))
            if key is None and not context.get("lenient"):
                known = [k for k in reading.keys.values() if k not in ("hosted", *cls._ignored)]
                hint = did_you_mean(str(spelt), known) or f" The keys are {', '.join(known)}."
                unknown[str(spelt)] = Advice(hint)
            elif key is None or key in cls._ignored:
                continue
            elif value is None or (key in reading.may_be_unknown and is_unknown(value)):
                if key in (*cls._cleared_by_null, *cls._hosted):
                    kept.pop(key, None)
            elif key in read:
                raise ValueError(f"'{spelt}' is given twice, in two spellings. Keep one")
            else:
                read[key] = value
        read = kept | read
        if hosted := {key: read.pop(key) for key in cls._hosted if read.get(key) is not None}:
            read["hosted"] = hosted
        return read | unknown


def _as_json(item: Any) -> Any:
    return item.to_json() if isinstance(item, Aliased) else item


class _Reading(NamedTuple):
    adapter: TypeAdapter[Any]
    keys: dict[str, str]  # by the field's name
    spellings: dict[str, str]  # each key, by the `name_key` of every way to spell it
    may_be_unknown: set[str]  # the keys for which "N/A" is a null


@cache
def _reading(model: type[Aliased]) -> _Reading:
    keys = {
        field.name: field.metadata.get("alias", to_camel(field.name)) for field in fields(model)
    }
    spellings = {
        name_key(spelt): keys[field.name]
        for field in fields(model)
        for spelt in (field.name, keys[field.name], *field.metadata.get("others", ()))
        if field.name != "hosted"
    }
    spellings |= {name_key(key): key for key in (*model._ignored, *model._hosted)}
    loose = {keys[each.name] for each in fields(model) if each.type in (Flag, Table, Table | None)}
    return _Reading(TypeAdapter(model), keys, spellings, loose)
