"""DuckDB, which gives the right answers and writes the events to send."""

import math
from dataclasses import dataclass
from pathlib import Path

import duckdb

from harness.rows import Row

Database = duckdb.DuckDBPyConnection


def connect() -> Database:
    """Open a database in memory that works in UTC and downloads nothing."""
    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("set TimeZone = 'UTC'; set enable_progress_bar = false")
    return database


def literal(value: object) -> str:
    """Spell a value as SQL text, which DuckDB casts to the type that it is compared with."""
    return "null" if value is None else "'" + str(value).replace("'", "''") + "'"


def select(database: Database, sql: str) -> list[Row]:
    """Run a query. A result that is not finite becomes null, as it does in Millrace."""
    result = database.sql(sql)
    return [dict(zip(result.columns, map(_finite, values), strict=True)) for values in result.fetchall()]


def _finite(value: object) -> object:
    return None if isinstance(value, float) and not math.isfinite(value) else value


def count(database: Database, sql: str) -> int:
    """Return how many rows a query gives."""
    return int(select(database, f"select count(*) n from ({sql})")[0]["n"])


@dataclass(frozen=True)
class Body:
    """An NDJSON file, and the places of its events in the order of sending."""

    path: Path
    events: range


def split(events: range, size: int, folder: Path) -> list[Body]:
    """Divide events into bodies of at most size events."""
    return [Body(folder / f"{events[at]:010}.ndjson", events[at : at + size]) for at in range(0, len(events), size)]


def write_body(database: Database, table: str, columns: str, body: Body) -> None:
    """Write a body from a table whose column `seq` numbers its events."""
    rows = f"select {columns} from {table} where seq >= {body.events.start} and seq < {body.events.stop} order by seq"
    database.execute(f"copy ({rows}) to {literal(body.path)} (format json)")
