"""Send a real server the valid and invalid requests that schemathesis derives from its OpenAPI document.

No reply may be a fault of the server's or depart from the document, and every route must succeed at least once.
"""

import argparse
import os
import re
import secrets
import subprocess
import tempfile
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

from apicheck import shop
from harness.client import Client
from harness.failure import expect, run_script
from harness.server import serve
from harness.workspace import build

_SETTINGS = Path(__file__).with_name("schemathesis.toml")


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/api", description=__doc__)
    parser.add_argument("--seed", type=int, help="explore other requests than the usual ones")
    parser.add_argument("--examples", type=int, default=15, help="random requests an operation (default: %(default)s)")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    binary = arguments.binary or build("cmd/millrace")
    token = secrets.token_hex(16)
    draws = ["--generation-deterministic", "--seed=1"] if arguments.seed is None else [f"--seed={arguments.seed}"]
    with (
        tempfile.TemporaryDirectory(prefix="millrace-api-") as scratch,
        serve(binary, shop.CONFIG | {"auth": {"token": token}}, Path(scratch)) as servers,
        closing(Client(servers["query"].client.address, token)) as client,
    ):
        # Of the caller's variables it gets none, so that no proxy or hook applies.
        variables = {"PATH": os.environ["PATH"], "PYTHONHASHSEED": "0", "PYTHONUTF8": "1", "TOKEN": token}
        variables |= {"SCHEMATHESIS_HOOKS": str(_SETTINGS.with_name("hooks.py")), **shop.fill(client)}
        before = _successes(client)
        command = ["schemathesis", f"--config-file={_SETTINGS}", "run", f"http://{client.address}/openapi.json"]
        command += [*draws, f"--max-examples={arguments.examples}"]
        status = subprocess.run(command, cwd=scratch, env=variables, check=False).returncode
        expect("the exit status of schemathesis", status, 0)
        reached = {route for route, count in _successes(client).items() if count > before.get(route, 0)}
        routes = {re.sub(r"{(\w+)}", r":\1", path) for path in client.call("GET", "/openapi.json").body["paths"]}
        expect("the list of routes that never succeeded", sorted(routes - reached), [])
    print("api: ok")


def _successes(client: Client) -> dict[str, int]:
    """Return how often the server has replied 200, by route."""
    with closing(HTTPConnection(client.address)) as connection:
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {client.token}"})
        reply = connection.getresponse()
        expect("the status of /metrics", reply.status, HTTPStatus.OK)
        counts = re.findall(r'duration_seconds_count{route="(.+)",status="200"} (\d+)', reply.read().decode())
    return {route: int(count) for route, count in counts}


run_script(main)
