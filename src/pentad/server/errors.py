"""The one place where an error becomes a status, and every failure the same envelope."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Scope

from pentad.accounts.provider import ProviderDown
from pentad.model import errors
from pentad.model.problems import problems
from pentad.server.access import wants_page
from pentad.server.refusal import RETRY_SOON, Refusal
from pentad.server.web.frame import error_page
from pentad.text.masking import mask

log = logging.getLogger("pentad.server")

LONGEST_MESSAGE = 1000
PROBLEMS_SHOWN = 3
OTLP_PATH = "/v1/traces"
LOGS_PATH = "/v1/logs"
PROTOBUF = "application/x-protobuf"

_STATUSES = [
    (errors.NotFoundError, 404),
    (errors.ConflictError, 409),
    (errors.TooLargeError, 413),
    (errors.InputError, 422),
    (errors.MissingExtraError, 501),
    (errors.BusyError, 503),
    (ProviderDown, 503),
    (errors.VerifierUnavailable, 503),
]


def refusal_for(error: Exception, scope: Scope) -> Refusal:
    """What the caller is told of any error. An unexpected one is logged."""
    if isinstance(error, Refusal):
        return error
    if isinstance(error, RequestValidationError):
        return Refusal(422, _first_problems(error.errors()))
    if isinstance(error, HTTPException):
        if isinstance(error.__cause__, errors.PentadError):  # raised while FastAPI read the body
            return refusal_for(error.__cause__, scope)
        if error.status_code in (404, 405):
            route = f"{scope['method']} {scope['path'][:200]}"
            message = f"pentad does not offer {route}. GET /openapi.json lists its routes."
            return Refusal(error.status_code, message, error.headers)
        return Refusal(error.status_code, error.detail, error.headers)
    if isinstance(error, errors.BusyError) and not scope.get("caller"):
        log.warning("%s", error)  # its name and what ails it are not for callers with no known key
        return Refusal(503, "The server cannot use its store now. Try again.", RETRY_SOON)
    for kind, status in _STATUSES:
        if isinstance(error, kind):
            return Refusal(status, str(error), RETRY_SOON if status == 503 else None)
    log.error("%s %r failed", scope["method"], scope["path"][:200], exc_info=error)
    return Refusal(500, "pentad failed on this request. The server's log says where.")


def message_of(refusal: Refusal) -> str:
    message = mask(str(refusal))
    if len(message) > LONGEST_MESSAGE:  # it quotes something long: the advice is at its end
        message = f"{message[: LONGEST_MESSAGE // 2]}…{message[-LONGEST_MESSAGE // 2 :]}"
    return message


def error_response(error: Exception, scope: Scope) -> Response:
    refusal = refusal_for(error, scope)
    message = message_of(refusal)
    if wants_page(scope):
        return error_page(Request(scope), refusal.status, message, refusal.headers)
    envelope: dict[str, Any] = {"success": False, "error": message}
    if isinstance(error, errors.InputError) and hasattr(error, "__notes__"):
        envelope["notices"] = error.__notes__
    # OTLP wants a Status, in the request's encoding. In JSON, one body can be both.
    if is_protobuf(scope):
        from google.rpc.status_pb2 import Status

        if not scope["path"].endswith((OTLP_PATH, LOGS_PATH)):  # an exporter's metrics, as a rule
            message = f"pentad takes OTLP traces and logs only, at {OTLP_PATH} and {LOGS_PATH}."
        status = Status(message=message).SerializeToString()
        return Response(status, refusal.status, refusal.headers, PROTOBUF)
    if scope["method"] == "POST" and scope["path"] in (OTLP_PATH, LOGS_PATH):
        envelope["message"] = message
    return Response(orjson.dumps(envelope), refusal.status, refusal.headers, "application/json")


def is_protobuf(scope: Scope) -> bool:
    return b"protobuf" in dict(scope["headers"]).get(b"content-type", b"").lower()


def _first_problems(found: Sequence[Mapping[str, Any]]) -> str:
    # FastAPI starts each place with "body", "query" or "path".
    shown = problems({**each, "loc": each["loc"][1:]} for each in found[:PROBLEMS_SHOWN])
    more = len(found) - len(shown)
    return " ".join(shown) + (f" And {more} more." if more else "")
