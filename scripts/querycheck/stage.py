"""What DuckDB holds while the events sit in one place."""

from pathlib import Path
from threading import Lock
from typing import Any

from harness.client import Json
from harness.oracle import Database
from querycheck import data
from querycheck.clock import Buckets
from querycheck.views import ITEM, View


class Stage:
    """The events sent so far, of which the first `in_batch` have been through a batch run."""

    def __init__(self, database: Database, views: list[View], events: list[Json], in_batch: int, folder: Path) -> None:
        self.views = views
        self.in_batch = in_batch
        # By view and dimension, the values that occur.
        self.values: dict[tuple[str, str], list[Any]] = {}
        self._database = database
        self._bucket_tables: dict[Buckets, str] = {}
        self._lock = Lock()
        data.load(database, events, folder)
        self._times: list[int] = self._distinct("epoch_us(ts)", "events")
        for view in views:
            view.load(database)
            self.values |= {(view.name, name): self._distinct(name, view.name) for name in view.dimensions}
            if view.unnests:
                self.values[view.name, ITEM] = self._distinct(ITEM, f"{view.name}_items")

    def bucket_table(self, buckets: Buckets) -> str:
        """Name a table that has the start of the `bucket` for each event's `micros`."""
        with self._lock:
            if buckets not in self._bucket_tables:
                name = f"buckets{len(self._bucket_tables)}"
                lists = [",".join(map(str, each)) for each in (self._times, map(buckets.start, self._times))]
                columns = "unnest(split(?, ','))::bigint as micros, unnest(split(?, ','))::bigint as bucket"
                self._database.execute(f"create or replace table {name} as select {columns}", lists)
                self._bucket_tables[buckets] = name
            return self._bucket_tables[buckets]

    def _distinct(self, column: str, table: str) -> list[Any]:
        return [row[0] for row in self._database.sql(f"select distinct {column} from {table} order by 1").fetchall()]
