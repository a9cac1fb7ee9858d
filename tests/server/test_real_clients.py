import json
import shutil
import subprocess

import pytest

from tests.support.clients import run_with_clients
from tests.support.needs import absent
from tests.support.server import until

COLLECTION = {
    "name": "Collection Name",
    "multiTurn": False,
    "metricSettings": [{"metric": {"name": "Answer Relevancy"}, "threshold": 0.8}],
}
EVALUATION = {
    "metricCollection": "Collection Name",
    "llmTestCases": [{"input": "How tall is Everest?", "actualOutput": "It is 8,849 metres."}],
}
FETCH = """
const [url, key, body] = process.argv.slice(1);
const headers = {"CONFIDENT_API_KEY": key, "Content-Type": "application/json"};
fetch(url, {method: "POST", headers, body}).then(reply => reply.text()).then(console.log);
"""


def curl(url, key, body):
    return ["curl", "-sS", "--noproxy", "*", url, "-H", f"CONFIDENT_API_KEY: {key}", "-d", body]


def node(url, key, body):
    return ["node", "-e", FETCH, url, key, body]


def test_curl_and_node_create_a_collection_and_evaluate_with_it(fake_judge, serve):
    server = serve()
    for tool in (curl, node):
        if not shutil.which(tool.__name__):
            absent(f"{tool.__name__} is not installed")

        def post(path, body, tool=tool):
            command = tool(server.url + path, server.key, json.dumps(body))
            return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)

        collection = post("/v1/metric-collections", COLLECTION)["data"]["id"]
        path = f"/v1/test-runs/{post('/v1/evaluate', EVALUATION)['data']['id']}"
        done = until(lambda path=path: server.get(path), lambda r: r["status"] != "IN_PROGRESS")
        (result,) = done["testCases"][0]["metricsData"]
        assert (done["status"], done["testsPassed"]) == ("COMPLETED", 1)
        assert (result["name"], result["score"], result["threshold"]) == (
            "Answer Relevancy",
            1,
            0.8,
        )
        server.delete(f"/v1/metric-collections/{collection}")
    assert fake_judge.calls


@pytest.mark.parametrize("script", ["drive_deepeval.py", "drive_confident_ai.py"])
def test_the_vendors_own_client_passes_its_acceptance_check(script, shared, serve):
    server = serve()
    done = run_with_clients(server, shared / "checks" / script, server.url, server.key)
    assert done.returncode == 0, done.stdout[-300:] + done.stderr[-6000:]
    assert "Traceback" not in server.log
