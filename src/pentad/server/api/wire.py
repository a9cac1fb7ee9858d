"""What all API routes share: how JSON comes in, and the envelope that it goes out in."""

import json
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Annotated, Any, Generic, TypeVar

import orjson
from fastapi import APIRouter, Request, Response, params
from fastapi.routing import APIRoute
from pydantic import AfterValidator, AliasGenerator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel
from starlette.convertors import IntegerConvertor, register_url_convertor

from pentad.formats.json_text import check_values, nests_deeper
from pentad.model.errors import InputError, TooLargeError
from pentad.model.settings import Limits
from pentad.server.access import caller_of
from pentad.text.masking import storable
from pentad.text.times import in_utc

# A path that starts with this answers under /v1 and /v2. A `version: int` parameter tells which.
BOTH = "/v{version:wire_version}"
LONGEST_ID = 500

Shape = TypeVar("Shape")


class _WireVersion(IntegerConvertor):
    regex = "[12]"


register_url_convertor("wire_version", _WireVersion())


class Wire(BaseModel):
    """A request's shape. Keys may be in camel or snake case, and unknown ones are ignored."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=to_camel),
        validate_by_name=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )


class Strict(BaseModel):
    """A misspelt key would change the figures unnoticed."""

    model_config = ConfigDict(extra="forbid")


def _checked_instant(time: datetime) -> datetime:
    if not 1 < time.year < 9999:  # so that no change of zone can overflow
        raise ValueError("The year is out of range")
    return in_utc(time)


Id = Annotated[str, Field(min_length=1, max_length=LONGEST_ID)]
Instant = Annotated[datetime, AfterValidator(_checked_instant)]
Count = Annotated[int, Field(ge=0, le=10**12)]
Amount = Annotated[float, Field(ge=0, le=1e12)]


class Ok(Response, Generic[Shape]):
    """As a route's return type, it tells the OpenAPI document the shape of `data`."""

    media_type = "application/json"


def ok(data: Any, **beside: Any) -> Ok[Any]:
    """The envelope of a success. Dataclasses and times are written as JSON, and NaN as null."""
    options = orjson.OPT_UTC_Z | orjson.OPT_SERIALIZE_NUMPY
    body = orjson.dumps({"success": True, "data": data, **beside}, option=options)
    return Ok(body)


def parse_json(data: bytes, limits: Limits) -> Any:
    nesting = limits.nesting
    if len(data) > limits.values:
        check_values(data.decode("latin-1"), "The body", limits)
    too_deep = TooLargeError(f"The body is nested more than {nesting} levels deep. Flatten it.")
    try:
        value, is_clean = orjson.loads(data), True
    except orjson.JSONDecodeError:
        try:  # Python's own writer sends NaN and lone surrogates, which orjson refuses
            value, is_clean = json.loads(data, parse_constant=lambda _: None), False
        except RecursionError:
            raise too_deep from None
        except ValueError as error:
            raise InputError(f"The body is not JSON: {error}.") from None
    if data.count(b"[") + data.count(b"{") > nesting and nests_deeper(value, nesting):
        raise too_deep
    return value if is_clean else storable(value)


async def json_body(request: Request) -> Any:
    """For a route that reads its body itself."""
    return parse_json(await request.body(), caller_of(request).workspace.settings.limits)


class _JsonRequest(Request):
    async def json(self) -> Any:
        body = await json_body(self)
        most = caller_of(self).workspace.settings.server.cases_per_request
        lists = body.items() if isinstance(body, dict) else ()
        # Counted here, so that too many are refused before any of them is looked at.
        counted = (v for k, v in lists if k.lower().endswith(("cases", "goldens")))
        cases = sum(len(items) for items in counted if isinstance(items, list))
        if cases > most:
            raise TooLargeError(f"One request can hold {most:,} test cases. Send them in parts.")
        return body


class _JsonRoute(APIRoute):
    """Reads a body as JSON whatever its Content-Type, which `curl -d` gets wrong."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        # Or FastAPI would build a model of each reply as the server starts.
        options["response_model"] = None
        super().__init__(*arguments, **options)

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()
        if self.body_field is None or isinstance(self.body_field.field_info, params.Form):
            return handle

        async def handle_json(request: Request) -> Response:
            headers = [(b"content-type", b"application/json"), *request.scope["headers"]]
            scope = {**request.scope, "headers": headers}
            return await handle(_JsonRequest(scope, request.receive))

        return handle_json


def api_router(topic: str) -> APIRouter:
    return APIRouter(tags=[topic], route_class=_JsonRoute)
