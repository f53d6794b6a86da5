"""Send three million shuffled flights to a real server, with batch runs in between.

Every answer must equal DuckDB's, and delta-rs must read the same events from master data.
"""

import argparse
import tempfile
from pathlib import Path

from flightcheck import check, data, deployment, views
from harness import oracle
from harness.failure import run_script
from harness.workspace import build


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/flights", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the shuffle (default: %(default)s)")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    binary = arguments.binary or build("cmd/millrace")
    with oracle.connect() as database, tempfile.TemporaryDirectory(prefix="millrace-flights-") as scratch:
        data.load(database, arguments.seed)
        with deployment.single_process(binary, views.config(), Path(scratch)) as target:
            check.run(database, target, Path(scratch))
    print("flights: ok")


run_script(main)
