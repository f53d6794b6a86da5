"""Master data, as delta-rs reads it."""

import pyarrow
from deltalake import QueryBuilder

from flightcheck.deployment import Deployment
from flightcheck.views import DATASET
from harness.failure import CheckError, expect
from harness.oracle import Database, count, select

SENT = "select departed, departed::date as _date, origin, delay, distance, _extra from flights"
STORED = "select departed::timestamp as departed, _date, origin, delay, distance, _extra from master"


def archived(target: Deployment) -> int:
    """Return how many events the table's log says that it has."""
    table = target.master(DATASET)
    return table.count() if table else 0


def check(database: Database, target: Deployment) -> str:
    """Fail unless master data has each flight as often as it was sent. Return a summary."""
    table = target.master(DATASET)
    if table is None:
        raise CheckError("there is no master data")
    checkpoints = [name for name in target.master_log(DATASET) if name.endswith(".checkpoint.parquet")]
    if not checkpoints:
        raise CheckError(f"master data has no checkpoint at version {table.version()}")
    events = pyarrow.table(QueryBuilder().register("master", table).execute("select * from master").read_all())
    database.register("master", events)
    for what, these, those in (("missing from", SENT, STORED), ("unexpected in", STORED, SENT)):
        expect(f"the list of events {what} master data", select(database, f"{these} except all {those} limit 5"), [])
    positions = count(database, "select distinct _epoch, _partition, _offset from master")
    expect("the number of distinct positions", positions, events.num_rows)
    return f"{events.num_rows:,} events at version {table.version()}, with {max(checkpoints)}"
