"""Whoever follows the guide sends nothing to the hosted service.

The real clients are asked which address they would use. They can open no connection here, but in
the last test one to the test's own server.
"""

import html
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from pentad.model.case import case_from_run
from tests.manual.pages import examples_of
from tests.manual.shell import DOCUMENTED_ADDRESS
from tests.support import otlp
from tests.support.clients import FOLDER, NODE_FOLDER
from tests.support.live import stored
from tests.support.needs import ROOT, absent
from tests.support.server import until

KEY = "pentad_" + "t" * 43
PYTHON_ADDRESSES = """
import json, os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print(event, arguments, file=sys.stderr)
        os._exit(1)

sys.addaudithook(refuse)

import confident_trace
from confident_ai import ConfidentAI
from confident_trace._core.runtime import current
from deepeval.confident.api import Api
from deepeval.tracing.otel.context_aware_processor import _otlp_endpoint

confident_trace.init()
rest = [Api().base_api_url, ConfidentAI(project_api_key=os.environ["CONFIDENT_API_KEY"]).base_url]
print(json.dumps([*rest, _otlp_endpoint(), current().otlp_http_export[0]]), flush=True)
os._exit(0)
"""
ONLY_OUR_SERVER = """
const net = require("net"), connect = net.Socket.prototype.connect;
net.Socket.prototype.connect = function (...parts) {
  const {host, port} = Array.isArray(parts[0]) ? parts[0][0] : parts[0];
  if (`${host}:${port}` !== process.env.ALLOWED) {
    console.error("refused", host, port);
    process.exit(1);
  }
  return connect.apply(this, parts);
};
"""
NODE_ADDRESSES = """
const {Api} = require("deepeval/confident");
const addresses = [];
Api.httpRequest = async (method, url) => (addresses.push(url), {status: 200, data: {}});
require("@opentelemetry/exporter-trace-otlp-proto");
require.cache[require.resolve("@opentelemetry/exporter-trace-otlp-proto")].exports = {
  OTLPTraceExporter: class { constructor({url}) { addresses.push(url); } },
};
(async () => {
  require("deepeval/integrations/ai-sdk").createDeepEvalProcessors();
  try {
    await new Api().sendRequest("POST", "/v1/test-run", {});
  } catch (error) {
    if (!/API Key/.test(error.message)) throw error;
  }
  console.log(JSON.stringify(addresses));
})();
"""
NODE_APP = """
const {generateText, tool} = require("ai");
const {MockLanguageModelV3} = require("ai/test");
const {z} = require("zod");
const {EvaluationDataset, Golden} = require("deepeval/dataset");
const {configureAiSdkTracing, forceFlush} = require("deepeval/integrations/ai-sdk");
const model = new MockLanguageModelV3({
  doGenerate: {
    content: [{type: "tool-call", toolCallId: "c1", toolName: "refund", input: "{}"}],
    finishReason: {unified: "tool-calls"},
    usage: {inputTokens: {total: 9}, outputTokens: {total: 3}},
    warnings: [],
  },
});
(async () => {
  await generateText({
    model,
    prompt: "Refund me.",
    tools: {refund: tool({inputSchema: z.object({}), execute: async () => "done"})},
    experimental_telemetry: {isEnabled: true, tracer: configureAiSdkTracing()},
  });
  await forceFlush();
  const goldens = [new Golden({input: "Why?"})];
  await new EvaluationDataset({goldens}).push({alias: "from-node"});
})();
"""


def example(language):
    examples = examples_of(ROOT / "docs" / "migrating.md")
    return next(each.content for each in examples if each.info == language)


def exported(lines):
    pairs = re.findall(r"export (\w+)=([^\s<]+)", lines)
    return {name: KEY if name.endswith("_KEY") else value for name, value in pairs}


def printed_by(command, environment):
    kept = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
    environment = kept | {"DEEPEVAL_TELEMETRY_OPT_OUT": "1"} | environment
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()[-1]


def test_each_python_client_would_address_pentad():
    if not (FOLDER / "installed.json").exists():
        absent("Confident AI's clients are not installed: run `make test-tools`")
    settings = exported(example("sh"))
    assert settings["DEEPEVAL_TELEMETRY_OPT_OUT"] == "1"
    addresses = printed_by([FOLDER / "bin" / "python", "-c", PYTHON_ADDRESSES], settings)
    assert (
        json.loads(addresses) == [DOCUMENTED_ADDRESS] * 2 + [f"{DOCUMENTED_ADDRESS}/v1/traces"] * 2
    )


def test_the_start_page_sets_the_addresses_that_the_guide_does(visitor):
    def addresses(lines):
        named = exported(lines).items()
        return {k: re.sub("http://[^/]+", "", v) for k, v in named if "CONF" in k and "://" in v}

    assert addresses(html.unescape(visitor.get("/start").text)) == addresses(example("sh"))


@pytest.fixture
def node():
    if not (NODE_FOLDER / "installed.json").exists():
        absent("npm's deepeval is not installed: run `make test-tools`")
    Path("node_modules").symlink_to(NODE_FOLDER / "node_modules")
    Path("guard.cjs").write_text(ONLY_OUR_SERVER)
    Path("pentad.cjs").write_text(example("js"))

    def run(program, server, *, as_told=True, allowed=""):
        Path("app.js").write_text(program)
        preload = ["--require", "./guard.cjs", *(["--require", "./pentad.cjs"] * as_told)]
        settings = {"PENTAD_SERVER": server, "PENTAD_API_KEY": KEY, "ALLOWED": allowed}
        return printed_by(["node", *preload, "app.js"], settings)

    return run


def test_the_node_client_would_address_pentad_or_else_nobody(node):
    routes = [f"{DOCUMENTED_ADDRESS}/v1/{route}" for route in ("traces", "test-run")]
    assert json.loads(node(NODE_ADDRESSES, f"{DOCUMENTED_ADDRESS}/")) == routes
    assert json.loads(node(NODE_ADDRESSES, DOCUMENTED_ADDRESS, as_told=False)) == []


def test_the_node_client_works_and_its_tool_is_the_one_that_was_called(node, serve):
    server = serve(key=KEY)
    node(NODE_APP, server.url, allowed=f"127.0.0.1:{server.port}")
    assert server.get("/v1/datasets/from-node")["goldens"][0]["input"] == "Why?"
    (run,) = until(stored)
    assert [call.name for call in case_from_run(run).tools_called] == ["refund"]


def test_a_denied_tool_fails_though_the_node_client_only_flags_that_there_was_one(cli):
    flagged = {"confident.span.type": "tool", "confident.tool.name": "refund"}
    flagged["confident.trace.tools_called"] = "true"
    root = otlp.span(
        1, None, {"confident.span.input": "Refund me.", "confident.span.output": "Ok."}
    )
    Path("trace.pb").write_bytes(otlp.encoded([root, otlp.span(2, 1, flagged)]))
    metric = {"metric": "Tool Permission", "arguments": {"denied_tools": ["refund"]}}
    Path("tools.json").write_text(json.dumps({"name": "tools", "metricSettings": [metric]}))
    board = json.loads(cli("eval", "trace.pb", "--collection", "tools.json", "--json").stdout)
    assert board["metrics"]["Tool Permission"]["mean"] == 0
