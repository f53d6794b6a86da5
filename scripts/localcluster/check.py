"""What the compose demo promises, checked on its processes."""

import re
import subprocess
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http import HTTPStatus
from pathlib import Path

from harness.client import Client, StatusError
from harness.failure import CheckError, expect, report, wait_until
from harness.server import ROLES
from localcluster.compose import Cluster

DATASET = "shop"
LEAST_HISTORY = 250_000


def run(binary: Path, cluster: Cluster) -> None:
    _check_file(binary, cluster)
    for role in ROLES:
        expect(f"the status from {role} without a token", _status(cluster.addresses[role]), HTTPStatus.UNAUTHORIZED)
    with closing(Client(cluster.addresses["query"], cluster.token)) as client:
        _check_loop(cluster, client)


def _check_file(binary: Path, cluster: Cluster) -> None:
    for name, service in cluster.described.items():
        for port in service.get("ports", []):
            expect(f"the address on which {name} publishes {port['target']}", port.get("host_ip"), "127.0.0.1")
        if "image" in service and not re.search(r":\d+\.\d+", service["image"]):
            raise CheckError(f"the image of {name} has no version")
    config = next(
        Path(volume["source"]) for volume in cluster.described["query"]["volumes"] if volume["type"] == "bind"
    )
    if not config.read_bytes().endswith(subprocess.check_output([binary, "traffic", "--print-config"])):
        raise CheckError(f"{config} must end with what `millrace traffic --print-config` prints")


def _status(address: str) -> int:
    try:
        with closing(Client(address)) as client:
            client.call("GET", "/metrics")
    except StatusError as error:
        return error.status
    return HTTPStatus.OK


def _check_loop(cluster: Cluster, client: Client) -> None:
    def count(**bounds: str) -> int:
        return int(client.query({"view": "sales", "metrics": ["events"], **bounds}).body["rows"][0]["events"])

    def await_live_events() -> None:
        """They follow the history, which ends when the generator starts."""
        since = {"from": (datetime.now(UTC) + timedelta(seconds=2)).isoformat()}
        wait_until("live events", lambda: client.answers(f"/v1/datasets/{DATASET}") and count(**since) > 0)

    traffic, hour_ago = cluster.processes["traffic"], (datetime.now(UTC) - timedelta(hours=1)).isoformat()
    await_live_events()
    history, before_run = count(to=hour_ago), count()
    expect(f"that {history:,} events are two weeks of history", history >= LEAST_HISTORY, True)
    report(f"{before_run:,} events of the generator are queryable")

    client.run_batch(DATASET)
    in_batch = count(layer="batch")
    expect(f"that a run took {in_batch:,} events, of {before_run:,} before it", in_batch >= before_run, True)
    expect("the history in the speed layer after a run", count(to=hour_ago, layer="speed"), 0)
    report(f"a run handed off {in_batch:,} events")

    traffic.stop()
    traffic.start()
    await_live_events()
    expect("the history after the generator's restart", count(to=hour_ago), history)
    traffic.stop()
    # A request that a stop cut short may be in the topic without having been acknowledged.
    acknowledged = sum(map(int, re.findall(r"(\d+) events acknowledged", traffic.log.read_text())))
    counted, records = count(), sum(cluster.topic.ends().values())
    if not history < acknowledged <= counted <= records:
        raise CheckError(f"{counted:,} events count, of {acknowledged:,} acknowledged and {records:,} in the topic")
    report(f"a restart of the generator added no history: {counted:,} events count, of {acknowledged:,} acknowledged")
