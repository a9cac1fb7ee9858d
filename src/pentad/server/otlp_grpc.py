"""OTLP over gRPC, on the server's event loop, with the keys, limits and intake of HTTP."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial
from typing import Any

import grpc
from fastapi import FastAPI

from pentad.model.errors import BusyError
from pentad.server.api import otlp
from pentad.server.body import SILENCE_SECONDS, Bodies
from pentad.server.errors import message_of, refusal_for
from pentad.server.middleware import log_request

_CODES = {
    400: grpc.StatusCode.INVALID_ARGUMENT,
    401: grpc.StatusCode.UNAUTHENTICATED,
    403: grpc.StatusCode.PERMISSION_DENIED,
    413: grpc.StatusCode.RESOURCE_EXHAUSTED,
    429: grpc.StatusCode.UNAVAILABLE,  # the one that exporters always retry
    503: grpc.StatusCode.UNAVAILABLE,
}
_READ_AT_ONCE = 4  # a message's size is known only once it is in memory


async def start_grpc(app: FastAPI, address: str) -> tuple[grpc.aio.Server, int]:
    """With the port that it got. Raises RuntimeError if it cannot have the address."""
    bodies: Bodies = app.state.bodies
    limit = ("grpc.max_receive_message_length", min(bodies.limit, 2**31 - 1))
    server = grpc.aio.server(options=[limit, ("grpc.so_reuseport", 0)])
    reading = asyncio.Semaphore(_READ_AT_ONCE)
    for signal in otlp.SIGNALS:
        # As a stream, which is the same on the wire, so that the key is checked before reading.
        export: Any = grpc.stream_unary_rpc_method_handler(partial(_export, app, reading, signal))
        handler = grpc.method_handlers_generic_handler(signal.service, {"Export": export})
        server.add_generic_rpc_handlers([handler])
    port = server.add_insecure_port(address)
    await server.start()
    return server, port


async def _export(
    app: FastAPI,
    reading: asyncio.Semaphore,
    signal: otlp.Signal,
    sent: AsyncIterator[bytes],
    call: Any,
) -> bytes:
    headers = [(k.encode(), v.encode()) for k, v in call.invocation_metadata() if type(v) is str]
    # What the same export would be over HTTP.
    scope: dict[str, Any] = {"type": "http", "method": "POST", "path": signal.path}
    scope |= {"headers": headers, "raw_path": f"{signal.path} (gRPC)".encode()}
    began, status = time.perf_counter(), 200
    try:
        await app.state.access.admit(scope)
        with app.state.bodies.one() as body:
            message = await _read(sent, reading)
            body.grow_to(len(message))
            workspace = scope["caller"].workspace
            rejected = await otlp.export(app, workspace, signal, message, len(message))
        return signal.protobuf_reply(rejected)
    except Exception as error:
        status = (refusal := refusal_for(error, scope)).status
        await call.abort(_CODES.get(status, grpc.StatusCode.INTERNAL), message_of(refusal))
        raise
    finally:
        log_request(scope, status, time.perf_counter() - began)


async def _read(sent: AsyncIterator[bytes], reading: asyncio.Semaphore) -> bytes:
    try:
        async with asyncio.timeout(SILENCE_SECONDS), reading:
            message = await anext(aiter(sent), None)
    except TimeoutError:
        message = None
    if message is None:  # gRPC itself has answered one that was past the limit
        raise BusyError("The message did not arrive. Send it again.")
    return message
