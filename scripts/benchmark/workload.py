"""What a workload is: its events, and its tables and queries in the words of each engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from harness.client import Json
from harness.rows import Bound


@dataclass(frozen=True)
class Query:
    name: str
    request: Json  # as Millrace takes it
    truth: str  # DuckDB's SQL over the table `events`, with the same columns and order
    bounds: Mapping[str, Bound] = field(default_factory=dict)
    # The peers' spellings, whose columns are in the truth's order. A peer's time is that of its fastest.
    both: Sequence[str] = ()
    clickhouse: Sequence[str] = ()
    duckdb: Sequence[str] = ()


@dataclass(frozen=True)
class View:
    """A peer's rollup, with the grain, dimensions and metrics of one of Millrace's views."""

    select: str
    order: str  # all of its keys, sorted as suits the queries
    where: str = "true"

    def over(self, source: str) -> str:
        return f"select {self.select} from {source} where {self.where} group by all"


@dataclass(frozen=True)
class Schema:
    """A peer's tables. `events` holds the raw ones, with their time in the first column."""

    columns: str
    # Each reads {file}: for DuckDB into {table}, for ClickHouse into `events`.
    insert: str  # NDJSON, or for DuckDB any {layout} of JSON
    insert_csv: str  # for DuckDB with a {delimiter}
    views: Mapping[str, View]
    setup: Sequence[str] = ()  # statements that make any further tables


@dataclass(frozen=True)
class Workload:
    name: str  # and that of its dataset
    config: Json
    generate: Callable[[int], str]  # SQL for that many typed events, numbered by `seq` as they arrive
    sent_columns: str  # the select list that turns those into what is sent
    sent_time: str  # and SQL for their time, as the dataset reads it from a cell of CSV
    count: Json  # a request whose one value is the number of events
    schemas: Mapping[str, Schema]  # by peer
    queries: tuple[Query, ...]  # a dashboard's
    scan: Query  # which no view fits
    sent_format: str = "json"  # and other options of DuckDB's COPY

    def flat_columns(self, *, typed: bool) -> str:
        """Return a select list of the time and the declared fields alone: for Parquet if typed, or else for CSV."""
        dataset = self.config["datasets"][self.name]
        time = dataset["time"] if isinstance(dataset["time"], str) else dataset["time"]["field"]
        if typed:
            return ", ".join([time, *dataset["fields"]])
        cells = (
            f"to_json({name}) as {name}" if kind == "string[]" else name for name, kind in dataset["fields"].items()
        )
        return ", ".join([f"{self.sent_time} as {time}", *cells])
