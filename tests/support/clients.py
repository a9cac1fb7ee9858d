"""Confident AI's own clients, unmodified, in an environment of their own.

`python -m tests.support.clients` makes that environment.
"""

import os
import subprocess

from benchmarks.harness import ROOT, peer_python
from tests.support.needs import absent

CLIENTS = ("deepeval==4.3.1", "confident-ai==0.3.0", "confident-trace==0.1.11")
FOLDER = ROOT / ".venv-clients"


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


if __name__ == "__main__":
    peer_python("clients", *CLIENTS)
