"""Master data, as delta-rs reads it."""

import pyarrow
from deltalake import DeltaTable, QueryBuilder

from flightcheck.store import Store
from harness.failure import CheckError, expect
from harness.oracle import Database, count, literal, select

_COLUMNS = "departed::timestamp as departed, _date, origin, delay, distance"


def archived(store: Store) -> int:
    """Return how many events the table's log says that it has."""
    table = store.master()
    return table.count() if table else 0


def open_table(store: Store) -> DeltaTable:
    table = store.master()
    if table is None:
        raise CheckError("there is no master data")
    return table


def check(database: Database, store: Store, columns: str, days: tuple[str, str] | None = None) -> str:
    """Fail unless master data has exactly the rows of `flights`, of all days or from one to another. Return a summary.

    `columns` is SQL for what to compare beside the fields that are declared from the start.
    What was read stays in the database as `master`.
    """
    table, checkpoint = open_table(store), store.checkpoint()
    if checkpoint < 0:
        raise CheckError(f"master data has no checkpoint at version {table.version()}")
    where = f"_date between {literal(days[0])} and {literal(days[1])}" if days else "true"
    events = pyarrow.table(
        QueryBuilder().register("master", table).execute(f"select * from master where {where}").read_all()
    )
    database.register("master", events)
    sources = "(select *, departed::date as _date from flights)", "master"
    sent, stored = (f"select {_COLUMNS}, {columns} from {source} where {where}" for source in sources)
    if _digest(database, sent) != _digest(database, stored):
        missing = select(database, f"{sent} except all {stored} limit 5")
        unexpected = select(database, f"{stored} except all {sent} limit 5")
        raise CheckError(f"master data lacks {missing}, and should not have {unexpected}")
    positions = count(database, "select distinct _epoch, _partition, _offset from master")
    expect("the number of distinct positions", positions, events.num_rows)
    return f"{events.num_rows:,} events at version {table.version()}, with a checkpoint at {checkpoint}"


def _digest(database: Database, rows: str) -> object:
    """Their order does not matter to it, and it takes a fraction of the time of matching them."""
    return select(database, f"select count(*), sum(hash(*columns(*))) from ({rows})")
