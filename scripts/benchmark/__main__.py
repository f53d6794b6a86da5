"""Time ingest, batch runs and queries, and check every answer against DuckDB.

lines:
  ingest          two writers, 100,000 events a request, until durable and queryable
  first-run       the batch run that follows, through its handoff
  ingest-and-run  the two together
  recompute       a full run from master data, through its handoff
  batch/QUERY     a dashboard query's median without caches, with every event in batch
  speed/QUERY     the same with the newest tenth of the events in the speed layer
  single/posts    up to 100,000 requests of one event each, from 64 clients
  single/p99      the latency of those
  kafka/drain     from a start on a filled topic (4 partitions, lz4) until all is queryable
  kafka/delay-p50 from when an event is due at the producer until a query's reply counts it:
  kafka/delay-p99 up to 30 s at 50,000 events a second, with a query every 10 ms
  disk            bytes allocated after the first run, Kafka's and the store's included
  memory          peak resident memory of the engine's processes, through all that was run

engines:
  millrace        one process, on the embedded log and a local store
  millrace-kafka  one process, on Kafka and MinIO: here ingest and single go by HTTP through Kafka
  millrace-apart  the same with a process for each role
"""

import argparse
import os
import platform
import sys
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmark import kafka, millrace, report
from benchmark.engine import Starter
from benchmark.report import Figure
from benchmark.scenarios import Trial, scenarios
from benchmark.web import WEB
from benchmark.workload import Events, Workload
from harness.failure import run_script
from harness.server import serve, serve_apart
from harness.workspace import build

WORKLOADS = {workload.name: workload for workload in (WEB,)}
ENGINES: dict[str, Callable[[argparse.Namespace], Starter]] = {
    "millrace": lambda arguments: partial(millrace.start, _binary(arguments)),
    "millrace-kafka": lambda arguments: partial(kafka.start, _binary(arguments), serve),
    "millrace-apart": lambda arguments: partial(kafka.start, _binary(arguments), serve_apart),
}


def _binary(arguments: argparse.Namespace) -> Path:
    return Path(arguments.binary or build("cmd/millrace"))


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000, help="how many (default: %(default)s)")
    parser.add_argument("--only", nargs="+", metavar="LINE", help="lines, or a part of their names: ingest speed p95")
    parser.add_argument("--repeats", type=int, default=21, help="of each query (default: %(default)s)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    arguments = parser.parse_args()
    if arguments.events < 10 or arguments.repeats < 1:
        parser.error("--events must be at least 10, and --repeats at least 1")
    for name in arguments.only or []:
        if not any(_lines(WORKLOADS[workload], [name]) for workload in arguments.workloads):
            parser.error(f"there is no line {name!r}: --help lists them")
    return arguments


def _lines(workload: Workload, only: Sequence[str] | None) -> list[str]:
    lines = [line for scenario in scenarios(workload) for line in scenario.lines]
    return [line for line in lines if not only or {line, *line.split("/")} & set(only)]


def _measure(start: Starter, events: Events, lines: Sequence[str], repeats: int) -> dict[str, Figure]:
    figures: dict[str, Figure] = {}
    peak = 0
    for scenario in scenarios(events.workload):
        if set(scenario.lines).isdisjoint(lines):
            continue
        os.sync()  # or the engine's first fsync waits for what others wrote
        with (
            tempfile.TemporaryDirectory(prefix="millrace-bench-") as folder,
            start(events.workload, Path(folder)) as engine,
        ):
            for line, figure in scenario.run(Trial(engine, events, lines, repeats)):
                figures[line] = figure
                if line in lines:
                    print(f"  {line}: {figure.text}", file=sys.stderr)
            peak = max(peak, engine.peak_memory())
    return figures | {"memory": report.size(peak)}


def main() -> None:
    arguments = _parse_arguments()
    starters = {name: ENGINES[name](arguments) for name in arguments.engines}
    for workload in (WORKLOADS[name] for name in arguments.workloads):
        lines = _lines(workload, arguments.only)
        events = Events(workload, arguments.events)
        by_engine = {name: _measure(start, events, lines, arguments.repeats) for name, start in starters.items()}
        machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores"
        print(f"\n{events.count:,} {workload.name} events on {machine}; every answer equals DuckDB's.\n")
        print(report.table(lines, by_engine))


run_script(main)
