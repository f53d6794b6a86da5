"""Compare a real server with DuckDB on random REST and SQL queries over random events and views.

A third of the queries each find the events in the speed layer, split, and in batch. A statement that a
view serves is also asked of a twin dataset without views, and must give the same rows there.
"""

import argparse
import tempfile
from pathlib import Path

from harness.failure import CheckError, run_script
from harness.workspace import build
from querycheck import check, coverage

_SHOWN_DIFFERENCES = 30


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/differential", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of events, views and queries (default: %(default)s)")
    parser.add_argument("--queries", type=int, default=5100, help="how many (default: %(default)s)")
    parser.add_argument("--only", type=int, metavar="NUMBER", help="repeat one query of the seed")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    binary = arguments.binary or build("cmd/millrace")
    numbers = range(arguments.queries) if arguments.only is None else range(arguments.only, arguments.only + 1)
    with tempfile.TemporaryDirectory(prefix="millrace-differential-") as scratch:
        findings = check.run(binary, Path(scratch), arguments.seed, numbers)
    for _, difference in sorted(findings.differences.items())[:_SHOWN_DIFFERENCES]:
        print(difference, end="\n\n")
    coverage.show(findings.counts)
    if findings.differences:
        raise CheckError(f"{len(findings.differences)} of {len(numbers)} queries differ with --seed {arguments.seed}")
    if arguments.only is None:
        coverage.require(findings.counts)
    print("differential: ok")


run_script(main)
