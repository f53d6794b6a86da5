"""Checks batch runs on a standalone Spark cluster, with Kafka and MinIO, against local runs and DuckDB."""

import argparse
import tempfile
from contextlib import ExitStack
from pathlib import Path

from harness import services
from harness.failure import in_background, report, run_script
from harness.workspace import build
from sparkcheck.check import check
from sparkcheck.cluster import start_cluster
from sparkcheck.measure import measure


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/spark", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="only the runs with an executor killed and with a cancel")
    parser.add_argument(
        "--measure", type=int, metavar="EVENTS", help="time runs instead, the largest of so many events"
    )
    parser.add_argument("--binary", type=Path, help="a millrace to use, in place of building one")
    arguments = parser.parse_args()
    built = in_background(lambda: arguments.binary or build("cmd/millrace"))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="millrace-sparkcheck-")))
        cluster = stack.enter_context(start_cluster(folder))
        running = stack.enter_context(services.start(folder, "minio"))
        binary = built.result()
        report("Spark, Kafka and MinIO are running")
        if arguments.measure:
            measure(binary, folder, running, cluster, arguments.measure)
        else:
            check(binary, folder, running, cluster, quick=arguments.quick)
    report("passed")


run_script(main)
