"""From the routes' return types to the JSON schemas of their replies."""

import dataclasses
import importlib
from collections.abc import Iterable
from typing import Annotated, Any, Union, get_args, get_origin, get_type_hints

from fastapi.routing import APIRoute
from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from pentad.model.run import Run
from pentad.server.api.shapes.common import SOMETIMES
from pentad.server.api.wire import Ok

Schema = dict[str, Any]

_SUFFIX = "Reply"  # keeps a shape's name apart from a request's
_LINK = {"type": "string", "description": "A page about it, for some routes."}


class _AsSent(GenerateJsonSchema):
    """A dataclass is sent with every field. Only a run and its parts leave out the unknown."""

    def dataclass_schema(self, schema: Any) -> Schema:
        made, record = super().dataclass_schema(schema), schema["cls"]
        described = self.resolve_ref_schema(made)
        if Run.__module__ not in (each.__module__ for each in record.__mro__):
            always = (f.name for f in dataclasses.fields(record) if SOMETIMES not in f.metadata)
            described["required"] = list(always)
        return made

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def reply_schemas(routes: Iterable[Any]) -> tuple[dict[tuple[str, str], Schema], dict[str, Schema]]:
    """By path and method; and the shapes that those refer to, by name."""
    importlib.import_module("pentad.server.api.shapes.figures")
    kinds = {
        (route.path_format, method.lower()): _alternatives(route)
        for route in routes
        if isinstance(route, APIRoute) and route.include_in_schema
        for method in route.methods or ()
    }
    shapes = dict.fromkeys(shape for each in kinds.values() for shape, _ in each)
    made, named = TypeAdapter.json_schemas(
        [(shape, "serialization", TypeAdapter(shape)) for shape in shapes],
        by_alias=False,
        ref_template=f"#/components/schemas/{{model}}{_SUFFIX}",
        schema_generator=_AsSent,
    )

    def schema(alternatives: list[tuple[Any, bool]]) -> Schema:
        found = [_body(made[shape, "serialization"], is_data) for shape, is_data in alternatives]
        return found[0] if len(found) == 1 else {"anyOf": found}

    replies = {place: schema(each) for place, each in kinds.items() if each}
    return replies, {name + _SUFFIX: each for name, each in named["$defs"].items()}


def _alternatives(route: APIRoute) -> list[tuple[Any, bool]]:
    """Each shape, and whether it is the envelope's `data` or the whole body."""
    returned = get_type_hints(route.endpoint, include_extras=True).get("return")
    return [
        (get_args(each)[-1], get_origin(each) is Ok)
        for each in (get_args(returned) if get_origin(returned) is Union else [returned])
        if get_origin(each) in (Ok, Annotated)
    ]


def _body(shape: Schema, is_data: bool) -> Schema:
    properties = {"success": {"type": "boolean", "const": True}, "data": shape, "link": _LINK}
    envelope = {"type": "object", "required": ["success", "data"], "properties": properties}
    return envelope if is_data else shape
