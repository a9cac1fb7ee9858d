"""The answer held against a JSON Schema that can neither fetch anything nor run for long."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from functools import cache, lru_cache
from typing import Annotated, Any

import orjson

from pentad.metrics.library.matching import compiled
from pentad.metrics.registry import metric
from pentad.model.case import as_text
from pentad.model.errors import TooLargeError
from pentad.model.score import Failed, Result, Scored
from pentad.text.masking.masks import MASKS, OPENING

_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# References can make a short schema take exponential time, so each answer may follow only so many.
_FREE_STEPS = 5000
_STEPS_PER_CHARACTER = 20
_steps_left: ContextVar[int] = ContextVar("steps_left")


def _is_usable(arguments: Mapping[str, Any]) -> None:
    if arguments["expected_schema"] is not None:
        _validator(as_text(arguments["expected_schema"]))


@metric("Json Correctness", threshold=1.0, check=_is_usable)
async def json_correctness(
    output: str,
    *,
    expected_schema: Annotated[Any, "A JSON Schema. Without one, any JSON passes."] = None,
) -> Result:
    """1 if the answer is JSON that fits a schema."""
    try:
        value = orjson.loads(output)
    except orjson.JSONDecodeError as error:
        return Scored(0.0, f"The answer is not JSON: {error}.")
    if expected_schema is None:
        return Scored(1.0, "The answer is JSON.")
    validator = _validator(as_text(expected_schema))

    def checked() -> Result:
        _steps_left.set(_FREE_STEPS + _STEPS_PER_CHARACTER * len(output))
        result: Result = Scored(1.0, "The answer fits the schema.")
        for fault in validator.iter_errors(value):
            if not _rests_on_a_mask(fault):
                return Scored(0.0, f"At {fault.json_path}: {fault.message[:300]}.")
            shaped = MASKS.sub(lambda mask: mask["shape"] or mask[0], str(fault.instance))
            if OPENING in shaped or not validator.evolve(schema=fault.schema).is_valid(shaped):
                result = Failed(
                    f"At {fault.json_path}: the value is masked, so it may or may not fit."
                )
        return result

    return await asyncio.to_thread(checked)


def _rests_on_a_mask(fault: Any) -> bool:
    return isinstance(fault.instance, str) and MASKS.search(fault.instance) is not None


@lru_cache(maxsize=64)
def _validator(text: str) -> Any:
    """Raises ValueError for a schema that is not valid, or not complete in itself."""
    from jsonschema import Draft202012Validator, SchemaError, validators
    from referencing import Registry

    try:
        schema = orjson.loads(text)
        named = isinstance(schema, dict) and isinstance(schema.get("$schema"), str)
        draft: Any = Draft202012Validator
        draft = validators.validator_for(schema, default=draft) if named else draft
        draft.check_schema(schema, format_checker=None)
        _prepare(schema, draft.META_SCHEMA["$schema"])
    except orjson.JSONDecodeError as error:
        raise ValueError(f"the schema is not JSON: {error}.") from None
    except SchemaError as error:
        raise ValueError(f"the schema is wrong at {error.json_path}: {error.message}.") from None
    except RecursionError:
        raise ValueError("the schema is nested too deeply.") from None
    return _guarded(draft)(schema, registry=Registry())


def _prepare(schema: Any, dialect: str) -> None:
    """Check each reference and pattern, in every part of the schema that can be reached."""
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

    specification = specification_with(dialect)
    waiting = [(schema, Registry().resolver_with_root(specification.create_resource(schema)))]
    seen: set[int] = set()
    keywords: set[str] = set()
    while waiting:
        part, resolver = waiting.pop()
        if not isinstance(part, dict) or id(part) in seen:
            continue
        seen.add(id(part))
        keywords.update(part)
        part.pop("$schema", None)  # it would switch back to an unguarded validator
        for pattern in [part.get("pattern", ""), *part.get("patternProperties", ())]:
            compiled(as_text(pattern))
        for reference in (as_text(part[key]) for key in _REFERENCES if key in part):
            try:
                target = resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(
                    f"the schema refers to '{reference}', which is not inside it. "
                    "Nothing is fetched: put that part under `$defs`."
                ) from None
            waiting.append((target.contents, target.resolver))
        for inner in map(specification.create_resource, specification.subresources_of(part)):
            waiting.append((inner.contents, resolver.in_subresource(inner)))
    if {"unevaluatedProperties", "patternProperties"} <= keywords:
        raise ValueError(
            "a schema cannot have both `unevaluatedProperties` and `patternProperties`. "
            "Use `additionalProperties`."
        )


@cache
def _guarded(draft: Any) -> Any:
    """The draft's validator, with its patterns on RE2 and its references counted."""
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, wanted: str, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, str) and not compiled(wanted).search(value):
            yield ValidationError(f"{value!r} does not match {wanted!r}")

    def by_pattern(validator: Any, parts: Any, value: Any, schema: Any) -> Iterator[Any]:
        for wanted, part in parts.items() if isinstance(value, dict) else ():
            for key in filter(compiled(wanted).search, value):
                yield from validator.descend(value[key], part, path=key, schema_path=wanted)

    def additional(validator: Any, part: Any, value: Any, schema: Any) -> Iterator[Any]:
        if isinstance(value, dict):
            patterns = [compiled(wanted) for wanted in schema.get("patternProperties", ())]
            rest = {k: v for k, v in value.items() if not any(p.search(k) for p in patterns)}
            named = {"properties": schema.get("properties", {})}
            yield from draft.VALIDATORS["additionalProperties"](validator, part, rest, named)

    keywords = {
        key: _counted(draft.VALIDATORS[key]) for key in _REFERENCES if key in draft.VALIDATORS
    }
    keywords.update(pattern=pattern, patternProperties=by_pattern, additionalProperties=additional)
    return validators.extend(draft, keywords)  # type: ignore[no-untyped-call]


def _counted(follow: Callable[..., Any]) -> Callable[..., Any]:
    def counted(*arguments: Any) -> Any:
        _steps_left.set(_steps_left.get() - 1)
        if _steps_left.get() < 0:
            raise TooLargeError("the schema's references take too many steps. Simplify them.")
        return follow(*arguments)

    return counted
