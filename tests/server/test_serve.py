import json
import re
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pentad.text.masking import mask
from pentad.text.masking.masks import MASKS
from tests.support.server import Api, until


def test_the_first_start_prints_a_key_once_and_stops_cleanly(serve, own_port):
    first = serve(key=None, port=own_port)
    (key,) = re.findall(r"pentad_[\w-]{32,}", first.log)
    assert first.url.startswith("http://127.0.0.1:")
    assert first.get("/healthz") == {"status": "ready"}
    assert Api(first.http, key).request("GET", "/openapi.json").status_code == 200
    first.process.send_signal(signal.SIGINT)
    assert first.process.wait(30) == 0 and "Traceback" not in first.log

    second = serve(key=None, port=own_port)
    assert "pentad_" not in second.log
    assert Api(second.http, key).request("GET", "/openapi.json").status_code == 200
    assert second.stop() == 0
    assert all(key.encode() not in file.read_bytes() for file in Path(".pentad").iterdir())


def test_a_key_from_the_environment_is_never_logged_and_lapses_when_replaced(serve):
    old = serve(key="correct-horse-battery")
    leaked = "sk-" + "a1" * 12
    old.refused(404, "GET", f"/v1/nothing/{leaked}/correct-horse-battery?token=hunter2")
    until(lambda: "404" in old.log)
    assert old.stop() == 0
    assert re.search(r"GET /v1/nothing/\[masked-key\S+/\[masked\] 404", old.log)
    assert not re.search("horse|hunter2|a1a1|pentad_", old.log)

    new = serve(key="another-long-phrase")
    assert new.request("GET", "/openapi.json").status_code == 200
    Api(new.http, "correct-horse-battery").refused(401, "GET", "/openapi.json")


def test_a_port_in_use_is_explained(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("serve", "--port", taken.getsockname()[1])
    assert done.returncode == 2 and "Give another --host or --port" in done.stderr


def test_an_idle_server_has_loaded_nothing_heavy():
    script = """
import sys
from pentad.workspace import open_workspace
from pentad.server.app import create_app
create_app(open_workspace())
print(*sys.modules)
"""
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    heavy = {"numpy", "openai", "anthropic", "onnxruntime", "genai_prices", "huggingface_hub"}
    heavy |= {"argon2", "authlib", "cryptography"}
    assert not heavy & set(loaded.stdout.decode().split())


def test_a_key_made_on_the_command_line_works_until_it_is_revoked(api, cli):
    made = cli("keys", "create", "--project", "shop", "--name", "ci", "--read-only")
    caller = Api(api.http, made.stdout.strip())
    assert MASKS.fullmatch(mask(caller.key))
    assert caller.request("GET", "/openapi.json").status_code == 200
    caller.refused(403, "POST", "/v1/evaluate", {})

    listing = cli("keys", "list", "--project", "shop", "--json").stdout
    (listed,) = json.loads(listing)
    assert (listed["name"], listed["read_only"], listed["ending"]) == ("ci", True, caller.key[-4:])
    assert caller.key not in listing
    assert cli("keys", "revoke", listed["id"]).returncode == 0
    assert "revoked" in caller.refused(401, "GET", "/openapi.json")
    assert "revoked" in cli("keys", "list").stdout


def test_a_leaked_key_can_be_revoked_by_its_secret(api, cli):
    assert cli("keys", "revoke", api.key).returncode == 0
    api.refused(401, "GET", "/openapi.json")


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (("revoke", "nope"), "no key with the id"),
        (("list", "--project", "defualt"), "Did you mean 'default'"),
        (("create", "--project", " "), "printable characters"),
    ],
)
def test_a_mistaken_keys_command_says_what_to_do(cli, arguments, said):
    done = cli("keys", *arguments)
    assert done.returncode == 2 and said in done.stderr
