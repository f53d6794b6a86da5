"""Run what docker-compose.yml describes as plain processes on loopback, until Ctrl-C removes it all.

The roles and the generator take their commands, variables and configuration from that file.
Kafka and SeaweedFS come from scripts/services.
"""

import argparse
import shlex
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from harness.failure import run_script
from harness.workspace import build
from localcluster import check, compose


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/cluster", description=__doc__)
    parser.add_argument("--check", action="store_true", help="test the cluster, and stop")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    binary = arguments.binary or build("cmd/millrace")
    with tempfile.TemporaryDirectory(prefix="millrace-cluster-") as folder, compose.up(binary, Path(folder)) as cluster:
        if arguments.check:
            check.run(binary, cluster)
        else:
            _describe(binary, cluster, folder)
            _keep_running(cluster)
    if arguments.check:
        print("cluster: ok")


def _describe(binary: Path, cluster: compose.Cluster, folder: str) -> None:
    print(
        f"Ingest is at http://{cluster.addresses['ingest']}, Kafka at {cluster.topic.broker}, the logs in {folder}.",
        "Try, in another terminal:\n",
        f"  export MILLRACE_SERVER=http://{cluster.addresses['query']} MILLRACE_TOKEN={shlex.quote(cluster.token)}",
        f"  {binary} status",
        f"  {binary} query sales --metrics orders,revenue --group-by country",
        sep="\n",
        flush=True,
    )


def _keep_running(cluster: compose.Cluster) -> None:
    with suppress(KeyboardInterrupt):
        while True:
            for process in cluster.processes.values():
                process.check_alive()
            time.sleep(1)


run_script(main)
