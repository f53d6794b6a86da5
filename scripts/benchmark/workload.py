"""What a workload is, and its events as files."""

import hashlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import duckdb

from harness import oracle
from harness.client import Json
from harness.oracle import Body
from harness.rows import Bound, Row
from harness.workspace import cached

REQUEST_EVENTS = 100_000


@dataclass(frozen=True)
class Query:
    name: str
    request: Json  # as Millrace takes it
    truth: str  # DuckDB's SQL over the table `events`, with the same columns and order
    bounds: Mapping[str, Bound] = field(default_factory=dict)


@dataclass(frozen=True)
class Workload:
    name: str  # and that of its dataset
    config: Json
    generate: Callable[[int], str]  # SQL for that many typed events, numbered by `seq` as they arrive
    sent_columns: str  # the select list that turns those into what is sent
    queries: tuple[Query, ...]
    count: Json  # a request whose one value is the number of events


class Events:
    """A workload's events, generated once and cached: as request bodies, and as Parquet for the oracle."""

    def __init__(self, workload: Workload, count: int) -> None:
        self.workload = workload
        self.count = count
        self._truths: dict[tuple[str, int], list[Row]] = {}
        recipe = repr((workload.generate(count), workload.sent_columns, REQUEST_EVENTS, duckdb.__version__))
        folder = cached(f"bench-{workload.name}-{count}-{hashlib.sha256(recipe.encode()).hexdigest()[:8]}", self._write)
        self.parquet = folder / "events.parquet"
        self.older, self.newest_tenth = self._bodies(folder)

    def truth(self, query: Query, sent: int) -> list[Row]:
        """Return the right answer once the first `sent` events have arrived."""
        if (query.name, sent) not in self._truths:
            with oracle.connect() as database:
                database.execute(f"create view events as from {oracle.literal(self.parquet)} where seq < {sent}")
                self._truths[query.name, sent] = oracle.select(database, query.truth)
        return self._truths[query.name, sent]

    def _bodies(self, folder: Path) -> tuple[list[Body], list[Body]]:
        older = self.count - self.count // 10
        return (
            oracle.split(range(older), REQUEST_EVENTS, folder),
            oracle.split(range(older, self.count), REQUEST_EVENTS, folder),
        )

    def _write(self, folder: Path) -> None:
        print(f"generating {self.count:,} {self.workload.name} events", file=sys.stderr)
        parquet = oracle.literal(folder / "events.parquet")
        with oracle.connect() as database:
            database.execute(f"copy ({self.workload.generate(self.count)}) to {parquet}")
            older, newest_tenth = self._bodies(folder)
            for body in older + newest_tenth:
                oracle.write_body(database, parquet, self.workload.sent_columns, body)
