"""Run two speed and two serving shards with two replicas each, on Kafka and MinIO, under load.

Each of the eight is killed in turn, half of them in a handoff. Then all are restarted, one is paused,
an ingest and the preferred batch process are killed, and three shards take the place of the two.
No query may fail, and every answer must count each acknowledged request once. Linux only.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from harness.failure import report, run_script
from harness.workspace import build
from shardcheck import check, fleet, measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/shards", description=__doc__)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--quick", action="store_true", help="go on after the fewest answers, and skip some steps")
    mode.add_argument("--measure", action="store_true", help="print the cost of an event, a shard and a fan-out")
    parser.add_argument("--events", type=int, default=3_000_000, help="to measure with (default: %(default)s)")
    parser.add_argument("--queries", type=int, default=2000, help="to measure with (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="of the events (default: %(default)s)")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    if arguments.events < 1000 or arguments.queries < 10:
        parser.error("--events must be at least 1000, and --queries at least 10")
    folder = Path(tempfile.mkdtemp(prefix="millrace-shards-"))
    try:
        # A copy, so that a build meanwhile does not change what a restart runs.
        binary = Path(shutil.copy(arguments.binary or build("cmd/millrace"), folder / "millrace"))
        report("starting Kafka and MinIO")
        with fleet.start(binary, folder) as site:
            if arguments.measure:
                measure.run(site, arguments.seed, arguments.events, arguments.queries)
            else:
                check.run(site, arguments.seed, quick=arguments.quick)
    except BaseException as error:
        error.add_note(f"The logs and data are kept in {folder}")
        raise
    shutil.rmtree(folder)
    report("shards: ok")


run_script(main)
