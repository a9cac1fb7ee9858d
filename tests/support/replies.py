"""Hold a reply to the OpenAPI document. `Api` does so for every success that a test sees."""

import re
from functools import cache

from jsonschema import Draft202012Validator

LARGEST_CHECKED = 200_000  # bytes; checking more is slow, and shows nothing new


@cache
def document():
    import importlib

    from fastapi import FastAPI

    from pentad.server.app import ROUTERS
    from pentad.server.openapi import openapi_document

    app = FastAPI()
    for name in ROUTERS:
        app.router.routes += importlib.import_module(f"pentad.server.{name}").router.routes
    return _closed(openapi_document(app))


def _closed(schema):
    """The document lets a later version add keys. This one must have none that it does not list."""
    if isinstance(schema, list):
        return list(map(_closed, schema))
    if not isinstance(schema, dict):
        return schema
    is_record = schema.get("type") == "object" and "properties" in schema
    inner = {key: _closed(value) for key, value in schema.items()}
    return {"additionalProperties": False} | inner if is_record else inner


@cache
def _validator(method, pattern):
    content = document()["paths"][pattern][method]["responses"]["200"]["content"]
    schema = content["application/json"]["schema"]
    return Draft202012Validator(schema | {"components": document()["components"]})


def operation_of(method, path):
    """Of those that fit, the one with the most that is no parameter."""
    fitting = [
        pattern
        for pattern, operations in document()["paths"].items()
        if method in operations and re.fullmatch(re.sub(r"{\w+}", ".*", pattern), path, re.DOTALL)
    ]
    return max(fitting, key=lambda pattern: len(re.sub(r"{\w+}", "", pattern)), default=None)


def check_reply(reply):
    method, url = reply.request.method.lower(), reply.request.url
    is_json = reply.headers.get("content-type") == "application/json"
    if reply.status_code != 200 or not is_json or len(reply.content) > LARGEST_CHECKED:
        return
    if "native" not in url.params and (pattern := operation_of(method, url.path)):
        for fault in _validator(method, pattern).iter_errors(reply.json()):
            said = "; ".join(each.message[-300:] for each in (fault, *fault.context))
            raise AssertionError(
                f"{method} {pattern} is not as documented: {fault.json_path}: {said}"
            )
