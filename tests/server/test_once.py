"""A request that is sent again does its work once."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import timedelta
from types import SimpleNamespace

import pentad
from pentad.server.api import once
from pentad.store.schema.requests import requests
from tests.support.clients import run_with_clients
from tests.support.routes import case, collection

GOLDEN = {"input": "Which river?", "actualOutput": "The Tarn."}
EVALUATE = "/v2/evaluate", {"metricCollection": "tools", "testCases": [case()]}
PUSH = "/v1/datasets/rivers", {"goldens": [GOLDEN]}
WITH_CONTENT = [
    EVALUATE,
    PUSH,
    ("/v1/test-run", {"testCases": [case()], "runDuration": 1.25}),
    ("/v2/datasets", {"alias": "rivers", "goldens": [GOLDEN]}),
    ("/v2/datasets/rivers/queue", {"goldens": [GOLDEN]}),
    ("/v2/datasets/rivers/goldens", {"golden": GOLDEN}),
    ("/v2/datasets/rivers/run", {"metricCollection": "tools"}),
]
WITHOUT = [("/v2/test-runs", {}), ("/v2/datasets/rivers/versions", None)]
CLIENTS = [
    {"X-DeepEval-Version": "4.3.1"},
    {"X-Confident-SDK-Version": "confident-ai-python/0.3.0"},
    {"User-Agent": "axios/1.9.0"},
]


def seeded(api):
    api.post("/v2/metric-collections", collection())
    api.post("/v2/datasets", {"alias": "rivers", "goldens": [GOLDEN | {"input": "First?"}]})
    return api


def things(api):
    goldens = [api.get("/v2/datasets/rivers", finalized=each)["goldens"] for each in (True, False)]
    versions = api.get("/v2/datasets/rivers/versions")["versions"]
    return sum(map(len, [api.get("/v2/test-runs")["testRuns"], versions, *goldens]))


def send(api, request, headers):
    reply = api.request("POST", *request, headers=headers)
    assert reply.status_code == 200, reply.text
    return reply


def test_duplicates_that_arrive_together_make_one_thing_and_get_one_reply(any_api):
    api = seeded(any_api)
    keyed = [(each, {"Idempotency-Key": str(n)}) for n, each in enumerate(WITH_CONTENT + WITHOUT)]
    resent = [(each, CLIENTS[n % 3]) for n, each in enumerate(WITH_CONTENT)]
    with ThreadPoolExecutor(4) as pool:
        for request, headers in resent + keyed:
            before = things(api)
            replies = list(pool.map(send, [api] * 4, [request] * 4, [headers] * 4))
            assert things(api) == before + 1, request
            assert len({reply.text for reply in replies}) == 1
            assert sum("Idempotent-Replayed" in reply.headers for reply in replies) == 3


def test_a_key_is_of_one_request_in_one_project_and_a_failure_does_not_use_it(api):
    key = {"Idempotency-Key": "k"}
    api.refused(404, "POST", "/v2/datasets/rivers/goldens", {"golden": GOLDEN}, headers=key)
    send(seeded(api), PUSH, key)
    other = {"goldens": [GOLDEN | {"input": "Other?"}]}
    assert "another request" in api.refused(422, "POST", PUSH[0], other, headers=key)
    assert "another request" in api.refused(422, "POST", "/v1/datasets/x", PUSH[1], headers=key)
    assert "Idempotent-Replayed" not in send(api.other("shop"), PUSH, key).headers
    assert "255" in api.refused(422, "POST", *PUSH, headers={"Idempotency-Key": "k" * 256})
    assert things(api) == 2


def test_a_key_expires_and_is_then_forgotten(any_api, monkeypatch):
    monkeypatch.setattr(once, "KEY_LASTS", timedelta(0))
    for key in "aab":
        send(any_api, PUSH, {"Idempotency-Key": key})
    assert things(any_api) == 3
    with any_api.workspace.store.read() as tx:
        assert len(tx.execute(requests.select()).all()) == 1


def test_a_repeat_that_can_mean_something_is_done(api):
    def is_done(request, headers=CLIENTS[0]):
        return "Idempotent-Replayed" not in send(api, request, headers).headers

    seeded(api)
    assert is_done(PUSH, {}) and is_done(PUSH, {})  # from a client that never resends
    assert is_done(WITHOUT[0]) and is_done(WITHOUT[0])
    assert is_done(PUSH) and not is_done(PUSH)
    pushed = api.get("/v2/datasets/rivers")["goldens"][-1]["id"]
    api.put(f"/v2/datasets/rivers/goldens/{pushed}", {"input": "Edited?"})
    assert is_done(PUSH)
    api.delete("/v2/datasets/rivers")
    assert is_done(PUSH)
    assert is_done(EVALUATE) and not is_done(EVALUATE)
    api.put("/v2/metric-collections/tools", collection("tools", "Exact Match"))
    assert is_done(EVALUATE)
    batch = api.get("/v2/test-runs")["testRuns"][0]["batch"]
    api.post("/v2/deletions", {"batch": batch, "confirm": True})
    assert is_done(EVALUATE)


@contextmanager
def losing_a_reply(server, *, to):
    """A proxy that lets the first request with these bytes be done, and hangs up on its sender."""
    lost = []

    def pump(source, sink, is_reply, seen):
        with closing(sink), suppress(OSError):
            while data := source.recv(1 << 16):
                seen.append(data)
                if is_reply and not lost and to in b"".join(seen):
                    lost.append(data)
                    break
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                near, far, seen = listener.accept()[0], socket.create_connection(address), []
                for ends in ((near, far, False, seen), (far, near, True, seen)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    address = ("127.0.0.1", server.port)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield SimpleNamespace(url=f"http://127.0.0.1:{listener.getsockname()[1]}", key=server.key)
        listener.shutdown(socket.SHUT_RDWR)
    assert lost and b" 200 " in lost[0]


RESENDS = """\
import asyncio, os
from confident_ai import ConfidentAI
from confident_ai.datasets import SingleTurnGolden
client = ConfidentAI(project_api_key=os.environ["CONFIDENT_API_KEY"])
asyncio.run(client.datasets.a_push("rivers", [SingleTurnGolden(input="Which river?")]))
"""


def test_real_clients_that_lose_a_reply_make_nothing_twice(serve):
    server = serve()
    with losing_a_reply(server, to=b"POST /api/batches") as proxy:
        cases = [{"input": "Which river?", "output": "Tarn", "expected": "Tarn"}] * 2
        report = pentad.evaluate(cases, server=proxy.url, api_key=server.key)
    assert report.n_runs == 2 and len(server.get("/api/batches")["batches"]) == 1
    with losing_a_reply(server, to=b"POST /v2/datasets") as proxy:
        done = run_with_clients(proxy, "-c", RESENDS)
    assert done.returncode == 0 and "Retrying" in done.stderr, done.stderr
    assert len(server.get("/v2/datasets/rivers")["goldens"]) == 1
