"""Sends the flights in rounds, and compares every answer before and after each round's batch run."""

from collections.abc import Callable
from functools import cache
from itertools import cycle, pairwise
from pathlib import Path

from flightcheck import master, truth
from flightcheck.data import FLIGHTS, SENT_COLUMNS
from flightcheck.deployment import Deployment, Probe
from flightcheck.queries import QUERIES
from flightcheck.views import ARCHIVE_EVENTS, DATASET
from harness.client import Client
from harness.failure import CheckError, expect, report, wait_until
from harness.oracle import Body, Database, count, split, write_body
from harness.rows import Row, compare

REQUEST_EVENTS = 100_000
# The first round is empty, and the last so small that its run must leave most days alone.
ROUND_ENDS = (0, 912_345, 1_925_001, FLIGHTS - 40, FLIGHTS)
# Asked while parts of a deployment are down: two from the views alone, and one that also scans events.
PROBES = ("totals under a view's condition", "by quarter hour", "ragged range")
# Reading many small files is slow, so delta-rs reads the other days once they are compacted.
ONE_WEEK = ("2001-03-29", "2001-04-04")

Oracle = Callable[[str, range], list[Row]]


def run(database: Database, target: Deployment, scratch: Path) -> None:
    """Check a deployment that starts empty against the database's table `flights`."""

    @cache
    def oracle(query: str, flights: range) -> list[Row]:
        return truth.answer(database, QUERIES[query], truth.among(flights))

    for start, end in pairwise((0, *ROUND_ENDS)):
        for body in split(range(start, end), REQUEST_EVENTS, scratch):
            write_body(database, "flights", SENT_COLUMNS, body)
            _send(target, body, _probe(oracle, body.events))
        report(f"sent {end:,} flights")
        report(_compare_all(target.client, oracle, in_batch=start, sent=end))
        days = count(database, f"select distinct departed::date from flights where seq >= {start} and seq < {end}")
        if batch_run := target.run_batch(DATASET, _probe(oracle, range(end, end))):
            expect("days_computed", batch_run["days_computed"], days)
            report(f"a run computed {days} days")
        report(_compare_all(target.client, oracle, in_batch=end, sent=end))

    if batch_run := target.run_batch(DATASET, _probe(oracle, range(FLIGHTS, FLIGHTS)), full=True):
        expect("events_read of a full run", batch_run["events_read"], FLIGHTS)
        report("a full run read every flight")
    report(_compare_all(target.client, oracle, in_batch=FLIGHTS, sent=FLIGHTS))
    report(f"delta-rs reads the same {master.check(database, target.store, '_extra', ONE_WEEK)}")
    target.finish(DATASET)


def _send(target: Deployment, body: Body, probe: Probe) -> None:
    """Wait for the archiver before each request: with a commit for each, the table reaches a checkpoint."""
    wait_until("events to be archived", lambda: body.events.start - master.archived(target.store) < ARCHIVE_EVENTS)
    target.send(DATASET, body, probe)


def _probe(oracle: Oracle, arriving: range) -> Probe:
    """Any part of the flights that are arriving may count, but none twice, and none that has counted may vanish."""
    names, least = cycle(PROBES), arriving.start

    def probe(client: Client, acknowledged: bool) -> None:
        nonlocal least
        least = arriving.stop if acknowledged else least
        counted = client.query({"view": "airports", "metrics": ["flights"]}, cached=False).body["rows"][0]["flights"]
        if not least <= counted <= arriving.stop:
            raise CheckError(f"a query counts {counted:,} flights, expected from {least:,} to {arriving.stop:,}")
        least = counted
        if counted == arriving.stop:
            request = QUERIES[name := next(names)]
            got = client.query(request, cached=False).body["rows"]
            compare(f"{name!r} with {counted:,} flights", got, oracle(name, range(counted)), truth.bounds(request))

    return probe


def _compare_all(client: Client, oracle: Oracle, in_batch: int, sent: int) -> str:
    shares = {None: range(sent), "batch": range(in_batch), "speed": range(in_batch, sent)}
    state = f"with {in_batch:,} flights in batch and {sent - in_batch:,} in speed"
    rows = 0
    for name, request in QUERIES.items():
        got = client.query(request).body["rows"]
        compare(f"{name!r} {state}", got, oracle(name, shares[request.get("layer")]), truth.bounds(request))
        rows += len(got)
    catalog = client.dataset(DATASET)
    for key, expected in (("batch_events", in_batch), ("speed_events", sent - in_batch), ("rejected_events", 0)):
        expect(f"{key} {state}", catalog[key], expected)
    return f"{len(QUERIES)} answers ({rows:,} rows) equal DuckDB's {state}"
