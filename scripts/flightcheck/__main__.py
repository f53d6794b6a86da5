"""Send three million shuffled flights to a real server, with batch runs in between.

Every answer must equal DuckDB's, and delta-rs must read the same events from master data.
Then, while queries go on, files are loaded, undone and replaced, flights are excluded, a field is
declared, master data is compacted and an airport is erased, with the same checks after each.

With --cluster, five processes run on Kafka and S3. The flights arrive by HTTP, from kcat and from
a producer that also aborts transactions, while each process and service is killed and restarted.
"""

import argparse
import tempfile
from pathlib import Path

from flightcheck import check, cluster, data, deployment, operations, views
from harness import oracle
from harness.failure import run_script
from harness.services import STORES
from harness.workspace import build


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/flights", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the shuffle and the kills (default: %(default)s)")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    parser.add_argument("--cluster", choices=STORES, help="run the roles apart, on Kafka and this store")
    arguments = parser.parse_args()
    binary = arguments.binary or build("cmd/millrace")
    with oracle.connect() as database, tempfile.TemporaryDirectory(prefix="millrace-flights-") as scratch:
        data.load(database, arguments.seed)
        if arguments.cluster:
            start = cluster.start(binary, views.config(), Path(scratch), arguments.cluster, arguments.seed)
        else:
            start = deployment.single_process(binary, views.config(), Path(scratch))
        with start as target:
            check.run(database, target, Path(scratch))
            operations.run(database, target, Path(scratch))
    print("flights: ok")


run_script(main)
