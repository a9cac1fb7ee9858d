"""Confident AI's own clients, unmodified, in an environment of their own.

`python -m tests.support.clients` makes that environment.
"""

import json
import os
import shutil
import subprocess

from benchmarks.harness import ROOT, peer_python
from tests.support.needs import absent

CLIENTS = ("deepeval==4.3.1", "confident-ai==0.3.0", "confident-trace==0.1.11")
FOLDER = ROOT / ".venv-clients"
NODE_CLIENTS = ["deepeval@0.1.32", "ai@6.0.347"]
NODE_FOLDER = ROOT / ".venv-node-clients"
# What docs/node.md has its reader install.
TYPESCRIPT = [
    "openapi-fetch@0.17.0",
    "openapi-typescript@7.13.0",
    "typescript@5.9.3",
    "@types/node@20.9.5",
]
TYPESCRIPT_FOLDER = ROOT / ".venv-typescript"


def run_with_clients(server, *arguments):
    """Run Python with the clients installed, their telemetry off and every URL on `server`."""
    if not (FOLDER / "installed.json").exists():
        absent("Confident AI's clients are not installed: run `make clients`")
    environment = os.environ | {
        "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
        "DEEPEVAL_DISABLE_DOTENV": "1",
        "CONFIDENT_OPEN_BROWSER": "0",
        "CONFIDENT_BASE_URL": server.url,
        "CONFIDENT_OTEL_URL": f"{server.url}/",
        "CONFIDENT_OTEL_ENDPOINT": f"{server.url}/v1/traces",
        "CONFIDENT_API_KEY": server.key,
        "CONFIDENT_PROJ_API_KEY": server.key,
    }
    command = [FOLDER / "bin" / "python", *map(str, arguments)]
    return subprocess.run(
        command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )


def install_from_npm(folder, packages):
    installed = folder / "installed.json"
    if not installed.exists() or json.loads(installed.read_text()) != packages:
        folder.mkdir(exist_ok=True)
        quietly = ["--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]
        command = ["npm", "install", "--prefix", folder, *quietly, *packages]
        subprocess.run(command, check=True)
        installed.write_text(json.dumps(packages))


if __name__ == "__main__":
    peer_python("clients", *CLIENTS)
    if shutil.which("npm"):
        install_from_npm(NODE_FOLDER, NODE_CLIENTS)
        install_from_npm(TYPESCRIPT_FOLDER, TYPESCRIPT)
