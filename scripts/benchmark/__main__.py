"""Time Millrace, ClickHouse and DuckDB on the same events, and check every answer.

Millrace is timed over HTTP. The peers run in process and on disk, one at a time. A peer's time for
a query is that of its fastest spelling, on one thread or all, before or after its merges.

lines:
  ingest          two writers, 100,000 events a request, raw events and three views, until durable and queryable
  ingest-no-views the same for Millrace; the peers keep only the raw events
  first-run       the batch run that follows, through its handoff
  ingest-and-run  the two together, against the peers' ingest
  recompute       every view from Parquet: for Millrace a full run, through its handoff
  batch/QUERY     a dashboard query's median with Cache-Control: no-cache, with every event in batch
  speed/QUERY     the same with the newest tenth of the events in the speed layer
  refresh/QUERY   the same with caches allowed, and 100 new events before each refresh of the dashboard;
                  the peers' time is their plain query's, as a cached result would be stale
  scan            SQL that no view fits, without caches: over master data, and for the peers a Parquet file
  disk            bytes after the first run, Kafka's and the store's included; the peers' after their merges
  memory          peak resident memory of the engine's processes, through all of these that were run
  single/posts    up to 100,000 requests of one event each, from 64 clients
  single/p99      the latency of those
  kafka/drain     from a start on a filled topic (4 partitions, lz4) until all is queryable
  kafka/delay-p50 from when an event is due at the producer until a query's reply counts it:
  kafka/delay-p99 up to 30 s at 50,000 events a second, with a query every 10 ms

lines that need --all, or --only with their names or the first part of them:
  file/KIND       `millrace load` of all events as one file, until it exits; above 250,000 events that includes the
                  run that builds the views. DuckDB imports the file, builds the views, and checkpoints after each.
                  A KIND is ndjson, json (an array), csv, tsv, parquet, ndjson.gz, ndjson.zst, csv.gz or csv.zst;
                  CSV, TSV and Parquet have the declared fields alone, side by side
  file/KIND-no-views  the same for Millrace; DuckDB only imports and checkpoints
  file/memory     the server's peak, through all of those that were run
  csv/ingest      as ingest, with bodies of text/csv; and so csv/ingest-no-views

more of those, for Millrace alone:
  load            32 dashboards, caches allowed, while the newest fifth arrives at 200,000 events a second and
                  full runs follow one another: queries a second, p99, 503s, the pace kept, the first run's time
  start-up        with the newest tenth in the speed layer: until ready, and then the first dashboard
  last-24h        a range whose ends are not on the view's hours; this and the rest use web events
  half-hour-zone  days in Asia/Kolkata, from an hourly view
  late            the run after one late event, on 14 days and on three years of days of the same size
  dedupe          dedupe_by a key of each event, with one request in fifty sent twice
  tenfold         each request ten times
  crowd           a dashboard and a producer, beside clients who overload the server
  wide            a dimension with a value for every two events
  years           the events spread over three years
  unbatched       the events on one day, and no batch run

engines:
  millrace        one process, on the embedded log and a local store
  millrace-kafka  one process, on Kafka and MinIO: here ingest and single go by HTTP through Kafka
  millrace-apart  the same with a process for each role
  clickhouse      chdb; as is its default, it acknowledges an insert without fsync
  duckdb
"""

import argparse
import subprocess
import sys
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path

from benchmark import kafka, millrace, report
from benchmark.events import Events
from benchmark.extras import extras
from benchmark.figure import Figure, size
from benchmark.peers.clickhouse import ClickHouse
from benchmark.peers.duck import DuckDB
from benchmark.peers.measure import Measure
from benchmark.report import Column
from benchmark.rides import RIDES
from benchmark.scenarios import scenarios
from benchmark.trial import Figures, Starter, Trial, empty_folder
from benchmark.web import WEB
from benchmark.workload import Workload
from harness.failure import CheckError, run_script
from harness.server import serve, serve_apart
from harness.workspace import ROOT, build

WORKLOADS = {workload.name: workload for workload in (WEB, RIDES)}
PEERS = {peer.name: peer for peer in (ClickHouse, DuckDB)}
DEPLOYMENTS: dict[str, Callable[[Path], Starter]] = {
    "millrace": lambda binary: partial(millrace.start, binary),
    "millrace-kafka": lambda binary: partial(kafka.start, binary, serve),
    "millrace-apart": lambda binary: partial(kafka.start, binary, serve_apart),
}


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", None, __doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--events", type=int, default=10_000_000, help="how many (default: %(default)s)")
    parser.add_argument("--only", nargs="+", metavar="LINE", help="lines, or a part of their names: ingest speed p95")
    parser.add_argument("--all", action="store_true", help="add the lines that are not run by default")
    parser.add_argument("--repeats", type=int, default=21, help="of each query (default: %(default)s)")
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="(default: all)")
    parser.add_argument(
        "--engines",
        nargs="+",
        choices=[*DEPLOYMENTS, *PEERS],
        default=["millrace", *PEERS],
        metavar="ENGINE",
        help="(default: millrace clickhouse duckdb)",
    )
    parser.add_argument("--binary", type=Path, help="a millrace to run (default: build this tree's)")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the figures as JSON")
    parser.add_argument("--peers-from", type=Path, metavar="FILE", help="take the peers' figures from a saved run")
    arguments = parser.parse_args()
    if arguments.events < 10 or arguments.repeats < 1:
        parser.error("--events must be at least 10, and --repeats at least 1")
    for name in arguments.only or []:
        if not any(_lines(WORKLOADS[workload], [name], arguments.all) for workload in arguments.workloads):
            parser.error(f"there is no line {name!r}: --help lists them")
    return arguments


def _lines(workload: Workload, only: Sequence[str] | None, with_extras: bool) -> list[str]:
    usual, extra = ([line for each in kind(workload) for line in each.lines] for kind in (scenarios, extras))
    if not only:
        return usual + extra if with_extras else usual
    chosen = [line for line in usual if {line, *line.split("/")} & set(only)]
    return chosen + [line for line in extra if with_extras or {line, line.split("/")[0]} & set(only)]


def _measure_millrace(start: Starter, usual: Events, lines: Sequence[str], repeats: int) -> Figures:
    peaks: dict[str, int] = {}
    for scenario in scenarios(usual.workload) + extras(usual.workload):
        if set(scenario.lines).isdisjoint(lines):
            continue
        events = scenario.events(usual.count) if scenario.events else usual
        with empty_folder() as folder, start(events.workload, folder) as engine:
            yield from scenario.run(Trial(engine, events, lines, repeats))
            peak = peaks[scenario.memory_line] = max(peaks.get(scenario.memory_line, 0), engine.peak_memory())
        yield scenario.memory_line, size(peak)


def _collect(figures: Figures, lines: Sequence[str]) -> dict[str, Figure]:
    collected = {}
    for line, figure in figures:
        if line in lines:
            collected[line] = figure
            print(f"  {line}: {figure.text}", file=sys.stderr)
    return collected


def _version(binary: Path | None) -> str:
    if binary:
        return str(binary)
    commands = ["git", "describe", "--always", "--dirty"], ["go", "env", "GOVERSION"]
    # An unpacked archive has no commit to describe.
    said = (subprocess.run(each, cwd=ROOT, text=True, capture_output=True, check=False).stdout for each in commands)
    return "Millrace " + ", ".join(text.strip() or "unknown" for text in said)


def _saved_peers(arguments: argparse.Namespace) -> dict[tuple[str, str], Column]:
    """Return the peers' columns by workload and engine."""
    if not arguments.peers_from:
        return {}
    saved = {(c.workload, c.engine): c for c in report.load(arguments.peers_from) if c.events == arguments.events}
    wanted = [(workload, peer) for workload in arguments.workloads for peer in arguments.engines if peer in PEERS]
    for workload, peer in wanted:
        if (workload, peer) not in saved:
            raise CheckError(f"{arguments.peers_from} has no run of {peer} on {arguments.events:,} {workload} events")
    return {key: saved[key] for key in wanted}


def main() -> None:
    arguments = _parse_arguments()
    saved = _saved_peers(arguments)
    began = datetime.now(UTC).isoformat(" ", "seconds")
    binary = cache(lambda: Path(arguments.binary or build("cmd/millrace")))

    def measure(engine: str, events: Events, lines: Sequence[str]) -> Column:
        print(f"{engine} on {events.workload.name}", file=sys.stderr)
        if engine in PEERS:
            peer = Measure(PEERS[engine], events, lines, arguments.repeats)
            figures, version = _collect(peer.figures(), lines), peer.version
        else:
            start = DEPLOYMENTS[engine](binary())
            version = _version(arguments.binary)
            figures = _collect(_measure_millrace(start, events, lines, arguments.repeats), lines)
        return Column(events.workload.name, events.count, engine, version, report.machine(), began, figures)

    everything: list[Column] = []
    for name in arguments.workloads:
        if lines := _lines(WORKLOADS[name], arguments.only, arguments.all):
            events = Events(WORKLOADS[name], arguments.events)
            columns = [saved.get((name, engine)) or measure(engine, events, lines) for engine in arguments.engines]
            print(f"\n{report.render(lines, [c for c in columns if c.figures] or columns, PEERS, began)}\n", flush=True)
            everything += columns
            if arguments.save:
                report.save(arguments.save, everything)


run_script(main)
