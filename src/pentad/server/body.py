"""Receive a request's body within the limits, and inflate it."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from pentad.model.errors import BusyError, TooLargeError
from pentad.model.settings import MIB, ServerSettings
from pentad.server.refusal import Refusal

# Inflating this much takes about as long as handing it to a thread.
INFLATED_IN_PLACE = 1 << 14
INFLATION_STEP = 1 << 18
# How many bodies of the largest size may be in memory at once, and how many bytes unless one alone
# may have more. Working on a body takes up to fifteen times its size.
BODIES_HELD = 8
BYTES_HELD = 96 * MIB
SILENCE_SECONDS = 30


class Body:
    """One request's share of the memory that all bodies together may take."""

    def __init__(self, bodies: "Bodies") -> None:
        self._bodies = bodies
        self._limit = bodies.limit
        self.size = 0

    async def read(self, scope: Scope, receive: Receive) -> bytes:
        headers = dict(scope["headers"])
        encoding = headers.get(b"content-encoding", b"").strip().lower()
        if encoding not in (b"", b"identity", b"gzip", b"x-gzip"):
            raise Refusal(415, "Send the body as it is, or with Content-Encoding: gzip.")
        self._check(int(headers.get(b"content-length", 0)))
        data = await self._receive(receive)
        if not encoding.endswith(b"gzip"):
            return data
        if len(data) <= INFLATED_IN_PLACE:
            data = self._inflate(data)
        else:
            data = await asyncio.to_thread(self._inflate, data)
        self.grow_to(len(data))
        return data

    async def _receive(self, receive: Receive) -> bytes:
        parts: list[bytes] = []
        while True:
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    message = await receive()
            except TimeoutError:
                raise Refusal(408, "The rest of the body did not arrive. Send it again.") from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnect
            parts.append(message.get("body", b""))
            self.grow_to(self.size + len(parts[-1]))
            if not message.get("more_body"):
                return b"".join(parts)

    def _inflate(self, data: bytes) -> bytes:
        parts, size = [], 0
        try:
            with gzip.GzipFile(fileobj=io.BytesIO(data)) as stream:
                while part := stream.read(INFLATION_STEP):
                    size += len(part)
                    self._check(size, " once inflated")
                    parts.append(part)
        except (OSError, EOFError, zlib.error) as error:
            raise Refusal(400, f"The body is not gzip, as its header says: {error}.") from error
        return b"".join(parts)

    def _check(self, size: int, when: str = "") -> None:
        if size > self._limit:
            raise TooLargeError(
                f"The body is over {self._limit:,} bytes{when}. Send it in parts, "
                "or raise body_bytes under [server] in pentad.toml."
            )

    def grow_to(self, size: int) -> None:
        self._check(size)
        self._bodies.held += size - self.size
        self.size = size
        if size and self._bodies.held > self._bodies.most:
            raise BusyError("The server is working through other large requests. Try again.")


class Bodies:
    def __init__(self, settings: ServerSettings) -> None:
        self.limit = settings.body_bytes
        self.most = min(self.limit * BODIES_HELD, max(self.limit, BYTES_HELD))
        self.held = 0

    @contextmanager
    def one(self) -> Iterator[Body]:
        body = Body(self)
        try:
            yield body
        finally:
            self.held -= body.size
