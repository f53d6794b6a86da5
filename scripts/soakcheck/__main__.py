"""Run the five roles and a second batch process on Kafka and MinIO, under load and random faults.

Every answer must count each request that was acknowledged before its query, once and whole, and
nothing that was unsent. Calls may be refused only while a fault is on, and all must be well again
within a minute. In the last third no role is restarted, and memory, goroutines, open files and
disk must level off. docs/testing.md has the rules.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from harness.failure import report, run_script
from harness.workspace import build
from soakcheck import stage
from soakcheck.run import Soak


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/soak", description=__doc__)
    parser.add_argument("--minutes", type=float, default=30, help="to run for at least (default: %(default)s)")
    parser.add_argument("--faults", type=int, default=200, help="to inflict at least (default: %(default)s)")
    parser.add_argument("--seed", type=int, default=1, help="of the events and the faults (default: %(default)s)")
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    if arguments.minutes <= 0 or arguments.faults <= 0:
        parser.error("--minutes and --faults must be positive")
    folder = Path(tempfile.mkdtemp(prefix="millrace-soak-"))
    report(f"seed {arguments.seed}; logs and data are in {folder}")
    try:
        # A copy, so that a build meanwhile does not change what a restart runs.
        binary = Path(shutil.copy(arguments.binary or build("cmd/millrace"), folder / "millrace"))
        with stage.start(binary, folder, arguments.seed) as started:
            soak = Soak(started, arguments.seed, arguments.minutes * 60, arguments.faults)
            try:
                soak.run()
            finally:
                print("", *soak.table(), sep="\n", flush=True)
    except BaseException as error:
        error.add_note(f"The logs and data of seed {arguments.seed} are kept in {folder}")
        raise
    shutil.rmtree(folder)
    print("soak: ok")


run_script(main)
