"""docs/node.md, as it is written: against a real server, with types made from its document."""

import os
import re
import subprocess
from pathlib import Path

from tests.manual.pages import examples_of
from tests.support.clients import TYPESCRIPT_FOLDER
from tests.support.needs import ROOT, absent
from tests.support.word_verifier import rule_by_words


def test_a_node_user_gets_from_traces_to_a_gate(fake_judge, serve, own_port, monkeypatch):
    if not (TYPESCRIPT_FOLDER / "installed.json").exists():
        absent("TypeScript is not installed: run `make test-tools`, with npm")
    fake_judge.respond = rule_by_words
    monkeypatch.setenv("PENTAD_VERIFIER", fake_judge.environment["PENTAD_JUDGE"])
    server = serve(port=own_port)
    settings = {"PENTAD_SERVER": server.url, "PENTAD_API_KEY": server.key, "NO_PROXY": "*"}
    settings |= {"npm_config_offline": "true", "REDOCLY_TELEMETRY": "off"}

    def shell(script, **more):
        environment = os.environ | settings | more
        return subprocess.run(
            ["bash", "-ec", script], env=environment, capture_output=True, text=True
        )

    Path("node_modules").symlink_to(TYPESCRIPT_FOLDER / "node_modules")
    Path("package.json").write_text('{"type": "module"}')
    for example in examples_of(ROOT / "docs" / "node.md"):
        if example.info == "ts":
            Path(example.content.split()[1]).write_text(example.content)
        else:
            done = shell(example.content)
            assert done.returncode == 0, done.stdout + done.stderr
        if example.info == "ts" and "gate.ts" in example.content:
            # Were the types `any`, all would compile.
            with Path("gate.ts").open("a") as script:
                script.write(
                    "// @ts-expect-error\n"
                    'async () => (await data(api.GET("/api/board"))).figures.pass_at_1.value + 1;\n'
                    "// @ts-expect-error\n"
                    'async () => (await data(api.GET("/api/gate"))).pased;\n'
                )
    assert "Are you sure? The Tarn runs" in done.stdout and "pass claim_verified" in done.stdout
    assert [thread["totalTraces"] for thread in server.get("/v2/threads")["threads"]] == [2]
    assert server.get("/api/gate", production=True, since="24h", max="error_rate=1%")["checks"]

    baseline = re.search(r"Test run (\S+)", done.stdout)[1]
    worse = shell("node dist/gate.js", ANSWER="The Ouse is salty.", BASELINE=baseline)
    assert worse.returncode == 1 and "FAIL claim_verified_rate" in worse.stdout, worse
    assert "<failure" in Path("pentad.xml").read_text()
    assert shell("node dist/gate.js", PENTAD_API_KEY="wrong").returncode == 3
    server.kill()
    assert shell("node dist/gate.js").returncode == 3
