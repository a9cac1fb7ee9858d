"""Trace load that costs its sender little, since sender and server share two cores."""

import importlib.util
import sys
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPConnection
from itertools import count, cycle
from threading import Lock
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx2
import numpy as np
from opentelemetry.proto.trace.v1.trace_pb2 import TracesData

from benchmarks.harness import SHARED

SPANS_PER_TRACE, SPANS_PER_REQUEST = 5, 500
_seeds = count(1)


class Batch(NamedTuple):
    body: bytes
    spans: int


@cache
def load_tool():
    sys.modules.setdefault("httpx", httpx2)  # its successor, which pentad has
    spec = importlib.util.spec_from_file_location("otlp_load", SHARED / "checks" / "otlp_load.py")
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def new_load(
    traces: int, per_request: int = SPANS_PER_REQUEST, each: int = SPANS_PER_TRACE
) -> list:
    return list(load_tool().make_batches(traces, each, per_request, next(_seeds)))


def for_seconds(seconds: float, load: list) -> Iterator[Batch]:
    """The load again and again, each time with new ids for its traces, spans and threads."""
    marked = [(batch, _id_places(batch.body)) for batch in load]
    random, end = np.random.default_rng(next(_seeds)), time.monotonic() + seconds
    for turn, (batch, (ids, threads)) in enumerate(cycle(marked)):
        if time.monotonic() > end:
            return
        if turn % len(load) == 0:
            flips = random.integers(0, 256, 8, np.uint8)
            letters = random.integers(ord("g"), ord("z"), 7, np.uint8)
        body = np.frombuffer(batch.body, np.uint8).copy()
        body[ids[:, None] + np.arange(8)] ^= flips
        body[threads[:, None] + np.arange(7)] = letters
        yield Batch(body.tobytes(), batch.spans)


def _id_places(body: bytes) -> tuple[np.ndarray, np.ndarray]:
    ids, threads, start = [], [], 0
    for span in TracesData.FromString(body).resource_spans[0].scope_spans[0].spans:
        for id_ in filter(None, (span.trace_id, span.span_id, span.parent_span_id)):
            ids.append(start := body.index(id_, start + 1))
        if not span.parent_span_id:
            threads.append(start := body.index(b"session-", start))
    return np.array(ids), np.array(threads, int)


def send(url: str, batches: Iterable, headers: dict[str, str], senders: int) -> tuple[int, float]:
    """How many spans were acknowledged, in how many seconds. A 503 is sent again, as OTLP says."""
    left, turn = iter(batches), Lock()
    headers = headers | {"Content-Type": "application/x-protobuf"}

    def following():
        with turn:
            return next(left, None)

    def sender(_) -> int:
        connection, sent = HTTPConnection(urlsplit(url).netloc, timeout=120), 0
        while batch := following():
            while True:
                connection.request("POST", "/v1/traces", batch.body, headers)
                reply = connection.getresponse()
                said = reply.read()
                if reply.status != 503:
                    break
                time.sleep(float(reply.getheader("Retry-After", 1)))
            assert reply.status == 200 and not said, (reply.status, said)
            sent += batch.spans
        connection.close()
        return sent

    began = time.perf_counter()
    with ThreadPoolExecutor(senders) as pool:
        return sum(pool.map(sender, range(senders))), time.perf_counter() - began
