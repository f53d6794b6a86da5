"""ClickHouse, as chdb embeds it. Each view is an AggregatingMergeTree that a materialized view feeds."""

import json
import re
import time
from collections.abc import Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any

from benchmark.peers.peer import CORES, Peer, Result
from benchmark.workload import Query, Schema
from harness.oracle import literal

_SETTINGS = """
    session_timezone = 'UTC', date_time_input_format = 'best_effort', date_time_output_format = 'iso',
    output_format_json_quote_64bit_integers = 0, async_insert = 0, use_query_cache = 0"""

# The Parquet file, read with dictionaries for its strings and without: either may be faster.
_LAKES = ("lake", "plain_lake")


class ClickHouse(Peer):
    """It keeps its default of acknowledging an insert without fsync."""

    name = "clickhouse"

    def __init__(self, folder: Path, schema: Schema, parquet: Path, with_views: bool) -> None:
        self._folder = folder
        self._schema = schema
        self._views = schema.views if with_views else {}
        self._parse_in_parallel = True
        self._main = self._connect()
        time_column = schema.columns.split()[0]
        self._main.query(f"create table events ({schema.columns}) engine MergeTree order by {time_column}")
        plain_columns = re.sub(r"LowCardinality\((\S+)\)", r"\1", schema.columns)
        for lake, columns in zip(_LAKES, (schema.columns, plain_columns), strict=True):
            self._main.query(f"create table {lake} ({columns}) engine File(Parquet, {literal(parquet)})")
        for statement in schema.setup:
            self._main.query(statement)
        for name, view in self._views.items():
            engine = f"AggregatingMergeTree order by ({view.order}) settings allow_nullable_key = 1"
            self._main.query(f"create table {name} engine {engine} empty as {view.over('events')}")
            self._main.query(f"create materialized view {name}_feed to {name} as {view.over('events')}")

    def version(self) -> str:
        return f"ClickHouse {self._rows(self._main.query('select version()', 'JSONCompactEachRow'))[0][0]}"

    def ingest(self, files: Sequence[Path], writers: int) -> None:
        self._parse_in_parallel = writers < CORES  # without a core to spare, it only costs
        super().ingest(files, writers)

    def write(self, files: Sequence[Path]) -> None:
        connection = self._connect()
        connection.query(f"set input_format_parallel_parsing = {self._parse_in_parallel:d}")
        for file in files:
            insert = self._schema.insert_csv if file.suffix == ".csv" else self._schema.insert
            connection.query(insert.format(file=literal(file)))
        connection.close()

    def merge(self) -> None:
        for table in ("events", *self._views):
            self._main.query(f"optimize table {table} final")

    def recompute(self) -> float:
        return min(map(self._recompute_from, _LAKES))

    def spellings(self, query: Query) -> list[str]:
        spelled = (
            sql.replace("from lake", f"from {lake}") for sql in (*query.both, *query.clickhouse) for lake in _LAKES
        )
        return list(dict.fromkeys(spelled))

    def ask(self, sql: str, threads: int, repeats: int) -> list[Result]:
        self._main.query(f"set max_threads = {threads}")
        results = []
        for _ in range(repeats):
            began = time.perf_counter()
            results.append((self._main.query(sql, "JSONCompactEachRow"), time.perf_counter() - began))
        self._main.query("set max_threads = default")
        return [(self._rows(output), seconds) for output, seconds in results]

    def disk_bytes(self) -> int:
        sql = "select sum(bytes_on_disk) from system.parts where active"
        return int(self._rows(self._main.query(sql, "JSONCompactEachRow"))[0][0])

    def _recompute_from(self, lake: str) -> float:
        for name in self._views:
            self._main.query(f"truncate table {name} sync")
        began = time.perf_counter()
        for name, view in self._views.items():
            self._main.query(f"insert into {name} settings max_insert_threads = 0 {view.over(lake)}")
        return time.perf_counter() - began

    def _connect(self) -> Any:
        import chdb  # here, so that only the child loads it

        connection = chdb.connect(str(self._folder))
        connection.query(f"set {_SETTINGS}")
        return connection

    @staticmethod
    def _rows(output: Any) -> list[Sequence[Any]]:
        return [json.loads(line, parse_float=Decimal) for line in output.bytes().splitlines()]
