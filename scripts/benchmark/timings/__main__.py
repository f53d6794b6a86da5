"""Time every feature through REST, SQL, the command line and the console, and check each result.

A query's time is the median of up to five tries over HTTP, without caches; the last reply must have DuckDB's rows.
Its ratio is the better peer's time over Millrace's, so below 1 Millrace is slower. The peers run in process and warm,
and always scan their own table of the raw events; "Reads" says where Millrace has a view instead.

lines, by the start of their names:
  query/ aggregate/ sql/ scan/   with every event in batch
  speed/                         a few of those with the newest tenth in the speed layer
  post/ load/                    post/ndjson sends the history; most others send up to 50,000 events more
  run/ live/ start-up/ catalog/ cli/ console/ repair/ upkeep/
"""

import argparse
import re
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from benchmark import kafka, millrace
from benchmark.events import Events
from benchmark.timings import orders, questions, rivals
from benchmark.timings.line import Line, Timing
from benchmark.timings.table import Results
from benchmark.timings.tour import tour
from benchmark.trial import Trial, empty_folder
from harness.failure import CheckError, run_script
from harness.server import serve
from harness.workspace import build

SIZES = {"small": 20_000, "large": 5_000_000}
DEPLOYMENTS = ("embedded", "kafka")


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/timings", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--deployments", nargs="+", choices=DEPLOYMENTS, default=DEPLOYMENTS, help="kafka has MinIO")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES), help="20,000 and 5,000,000 events")
    parser.add_argument(
        "--only", type=re.compile, default="", metavar="REGEXP", help="lines whose names it is found in"
    )
    parser.add_argument(
        "--reuse-peers", action="store_true", help="take the peers' times from the last run, if it has them"
    )
    parser.add_argument(
        "--profile", action="store_true", help="stop before the first line, print its request, and serve on"
    )
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    return parser.parse_args()


@contextmanager
def _started(binary: Path, deployment: str, events: Events) -> Iterator[Trial]:
    start = partial(kafka.start, binary, serve) if deployment == "kafka" else partial(millrace.start, binary)
    with empty_folder() as folder, start(events.workload, folder) as engine:
        yield Trial(engine, events, [], 1)


def _chosen(trial: Trial, wanted: Callable[[str], object]) -> Iterator[Line]:
    """Give the lines that are wanted, and run those that they need."""
    for line in tour(trial):
        if wanted(line.name):
            yield line
        elif line.essential or any(map(wanted, line.needed_by)):
            line.measure()


def _hold(trial: Trial, line: Line) -> None:
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in trial.engine.variables.items())
    server = trial.engine.server
    profile = '"$MILLRACE_SERVER/debug/pprof/profile?seconds=5"'
    print(f"# {line.name}; the server's log is {server.process.log}; Ctrl-C ends it")
    print(f'export {variables}; millrace() {{ {server.binary} "$@"; }}')
    print(f'curl -sS -H "Authorization: Bearer $MILLRACE_TOKEN" -o cpu.pprof {profile} &')
    print(line.shell, flush=True)
    with suppress(KeyboardInterrupt):
        signal.pause()


def _measure(line: Line, where: str, faults: list[str]) -> Timing | None:
    try:
        timing = line.measure()
    except (CheckError, OSError) as error:
        faults.append(f"{line.name}, {where}: {error}")
        print(f"  {line.name}: FAILED", file=sys.stderr)
        return None
    print(f"  {line.name}: {timing.seconds * 1000:,.1f} ms", file=sys.stderr)
    return timing


def main() -> None:
    arguments = _parse_arguments()
    binary = (arguments.binary or build("cmd/millrace")).resolve()
    wanted = arguments.only.search
    results = Results()
    faults: list[str] = []
    for size in arguments.sizes:
        events = Events(orders.history(), SIZES[size])
        for deployment in arguments.deployments:
            where = f"{deployment} {size}"
            print(where, file=sys.stderr)
            try:
                with _started(binary, deployment, events) as trial:
                    for line in _chosen(trial, wanted):
                        if arguments.profile:
                            _hold(trial, line)
                            return
                        results.add(line.name, size, deployment, _measure(line, where, faults))
            except (CheckError, OSError) as error:
                faults.append("\n".join([f"{where}: {error}", *getattr(error, "__notes__", [])]))
        older = events.older[-1].events.stop
        queries = [query for query in questions.on_batch(older) + questions.on_both_layers(older) if wanted(query.name)]
        results.peers[size], wrong = rivals.best_times(events, queries, reuse=arguments.reuse_peers)
        faults += wrong
    if results.cells:
        print(results.render())
    elif not faults:
        faults.append(f"no line's name has {arguments.only.pattern!r}: --help lists them")
    if faults:
        raise CheckError("\n".join(faults))


run_script(main)
