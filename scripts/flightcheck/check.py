"""Sends the flights in rounds, and compares every answer before and after each round's batch run."""

import time
from collections.abc import Callable
from functools import cache
from itertools import pairwise
from pathlib import Path

from flightcheck import master, truth
from flightcheck.data import FLIGHTS, SENT_COLUMNS
from flightcheck.deployment import Deployment
from flightcheck.queries import QUERIES
from flightcheck.views import ARCHIVE_EVENTS, DATASET
from harness.client import Client
from harness.failure import expect, wait_until
from harness.oracle import Body, Database, count, split, write_body
from harness.rows import Row, compare

REQUEST_EVENTS = 100_000
# The first round is empty, and the last so small that its run must leave most days alone.
ROUND_ENDS = (0, 912_345, 1_925_001, FLIGHTS - 40, FLIGHTS)

Oracle = Callable[[str, range], list[Row]]


def run(database: Database, target: Deployment, scratch: Path) -> None:
    """Check a deployment that starts empty against the database's table `flights`."""
    began = time.monotonic()

    def report(message: str) -> None:
        print(f"{time.monotonic() - began:6.1f} s  {message}", flush=True)

    @cache
    def oracle(query: str, flights: range) -> list[Row]:
        return truth.answer(database, QUERIES[query], flights)

    for start, end in pairwise((0, *ROUND_ENDS)):
        for body in split(range(start, end), REQUEST_EVENTS, scratch):
            write_body(database, "flights", SENT_COLUMNS, body)
            _send(target, body)
        report(f"sent {end:,} flights")
        report(_compare_all(target.client, oracle, in_batch=start, sent=end))
        days = count(database, f"select distinct departed::date from flights where seq >= {start} and seq < {end}")
        expect("days_computed", target.client.run_batch(DATASET)["days_computed"], days)
        report(f"a run computed {days} days")
        report(_compare_all(target.client, oracle, in_batch=end, sent=end))

    expect("events_read of a full run", target.client.run_batch(DATASET, full=True)["events_read"], FLIGHTS)
    report("a full run read every flight")
    report(_compare_all(target.client, oracle, in_batch=FLIGHTS, sent=FLIGHTS))
    report(f"delta-rs reads the same {master.check(database, target)}")


def _send(target: Deployment, body: Body) -> None:
    """Wait for the archiver before each request: with a commit for each, the table reaches a checkpoint."""
    wait_until("events to be archived", lambda: body.events.start - master.archived(target) < ARCHIVE_EVENTS)
    target.send(DATASET, body)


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
