"""A JSON Schema as deepeval writes one: a flat list of fields, each of which names its parent.

Prompts keep JSON Schema itself, as the /v2 client has it, so that each client reads the other's.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

from pentad.model.constraint import Many
from pentad.model.errors import InputError
from pentad.model.records import grouped_by, stated
from pentad.server.api.wire import Wire

_DEEPEST = 30
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")


class SchemaField(Wire):
    id: str
    type: str
    name: str
    description: str | None = None
    required: bool | None = None
    parent_id: str | None = None


class FieldList(Wire):
    name: str | None = None
    fields: Many[SchemaField]

    def json_schema_of(self) -> dict[str, Any]:
        children = grouped_by("parent_id", self.fields)

        def schema(id_: str | None, type_: str, depth: int) -> dict[str, Any]:
            if depth > _DEEPEST:
                raise InputError(f"A schema can nest {_DEEPEST} levels deep. Flatten it.")
            inner = children.pop(id_, [])
            parts = {
                f.name: schema(f.id, f.type.lower().replace("float", "number"), depth + 1)
                | stated(description=f.description)
                for f in inner
            }
            if type_ == "array" and inner:
                return {"type": type_, "items": parts[inner[0].name] | {"title": inner[0].name}}
            if type_ == "object":
                required = [each.name for each in inner if each.required]
                return {"type": type_, "properties": parts, "required": required}
            return {"type": type_}

        return schema(None, "object", 0) | stated(title=self.name)


def as_field_list(whole: dict[str, Any]) -> dict[str, Any]:
    """What the list cannot say, such as a reference or a choice of types, becomes text."""
    ids = map(str, count(1))

    def within(schema: dict[str, Any], name: str, id_: str | None) -> Iterator[dict[str, Any]]:
        parts, required = schema.get("properties"), schema.get("required")
        if isinstance(items := schema.get("items"), dict):
            parts = {str(items.get("title", name)): items}
            required = list(parts)
        for key, part in parts.items() if isinstance(parts, dict) else ():
            part = part if isinstance(part, dict) else {}
            type_ = part.get("type") if part.get("type") in _TYPES else "string"
            about = part.get("description")
            field = {"id": next(ids), "name": key, "parentId": id_}
            yield field | {
                "type": str(type_).replace("number", "float").upper(),
                "description": about if isinstance(about, str) else None,
                "required": isinstance(required, list) and key in required,
            }
            yield from within(part, key, field["id"])

    return {"name": str(whole.get("title", "Schema")), "fields": list(within(whole, "", None))}
