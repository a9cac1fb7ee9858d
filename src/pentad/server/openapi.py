"""The OpenAPI document: FastAPI's, with the key, the replies and both versions spelt out."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from pentad.server.reply_schemas import reply_schemas

_FAILURE = {
    "type": "object",
    "required": ["success", "error"],
    "properties": {
        "success": {"const": False},
        "error": {"type": "string"},
        "notices": {"type": "array", "items": {"type": "string"}},
    },
}
_FAILED = {
    "description": "The request failed, and changed nothing.",
    "content": {"application/json": {"schema": {"$ref": "#/components/schemas/Failure"}}},
}
_KEYS = {
    "key": {"type": "apiKey", "in": "header", "name": "CONFIDENT_API_KEY"},
    "bearer": {"type": "http", "scheme": "bearer"},
}


def openapi_document(app: FastAPI) -> dict[str, Any]:
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    replies, shapes = reply_schemas(app.routes)
    for (pattern, method), schema in replies.items():
        content = document["paths"][pattern][method]["responses"]["200"]["content"]
        content["application/json"]["schema"] = schema
    paths: dict[str, dict[str, Any]] = {}
    for pattern, operations in document["paths"].items():
        for path in dict.fromkeys(pattern.replace("{version}", v) for v in "12"):
            for method, operation in operations.items():
                paths.setdefault(path, {})[method] = _operation(operation, method, path, pattern)
    for operation in paths.get("/healthz", {}).values():
        operation["security"] = []
    components = document.setdefault("components", {})
    schemas = components.get("schemas", {}) | shapes | {"Failure": _FAILURE}
    components["schemas"] = {n: s for n, s in schemas.items() if "ValidationError" not in n}
    components["securitySchemes"] = _KEYS
    return document | {"paths": paths, "security": [{name: []} for name in _KEYS]}


def _operation(operation: dict[str, Any], method: str, path: str, pattern: str) -> dict[str, Any]:
    spelt_out = ("path", "version") if path != pattern else None
    words = "".join(c if c.isalnum() else " " for c in path).split()
    return operation | {
        "operationId": "_".join([method, *words]),
        "parameters": [
            p for p in operation.get("parameters", []) if (p["in"], p["name"]) != spelt_out
        ],
        "responses": {s: r for s, r in operation["responses"].items() if s != "422"}
        | {"default": _FAILED},
    }
