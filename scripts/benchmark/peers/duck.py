"""DuckDB. It has no materialized views, so each insert appends its own partial rows to every rollup."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import duckdb

from benchmark.peers.peer import CORES, Peer, Result
from benchmark.workload import Query, Schema
from harness.oracle import literal


class DuckDB(Peer):
    name = "duckdb"

    def __init__(self, folder: Path, schema: Schema, parquet: Path, with_views: bool) -> None:
        self._schema = schema
        self._views = schema.views if with_views else {}
        self._main = duckdb.connect(
            folder / "bench.duckdb",
            config={
                "autoinstall_known_extensions": False,
                "preserve_insertion_order": False,
                "storage_compatibility_version": "latest",
                "checkpoint_threshold": "4GB",  # its log is durable, and the merge pays for the checkpoint
            },
        )
        self._main.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
        self._main.execute("set parquet_metadata_cache = true")
        self._main.execute(f"create table events ({schema.columns}); create view lake as from {literal(parquet)}")
        for statement in schema.setup:
            self._main.execute(statement)
        for name, view in self._views.items():
            self._main.execute(f"create table {name} as {view.over('events')}")

    def version(self) -> str:
        return f"DuckDB {duckdb.__version__}"

    def ingest(self, files: Sequence[Path], writers: int) -> None:
        # Each writer works too, and threads beyond the cores only slow them.
        self._main.execute(f"set threads = {max(1, CORES - writers + 1)}")
        super().ingest(files, writers)
        self._main.execute("reset threads")

    def write(self, files: Sequence[Path]) -> None:
        with self._main.cursor() as connection:
            for file in files:
                steps = [self._insert("events", file)]
                if self._views:
                    steps = [
                        f"create or replace temp table arrived ({self._schema.columns})",
                        self._insert("arrived", file),
                        "insert into events from arrived",
                        *(f"insert into {name} {view.over('arrived')}" for name, view in self._views.items()),
                    ]
                connection.execute("; ".join(["begin", *steps, "commit"]))

    def load(self, file: Path) -> tuple[float, float]:
        """Import one file, and then build the views. Return the seconds of each, with its checkpoint."""
        began = time.perf_counter()
        self._main.execute(f"{self._insert('events', file)}; checkpoint")
        imported = time.perf_counter()
        for name, view in self._views.items():
            self._main.execute(f"insert into {name} {view.over('events')}")
        self._main.execute("checkpoint")
        return imported - began, time.perf_counter() - imported

    def merge(self) -> None:
        self._main.execute("set preserve_insertion_order = true")
        for name, view in self._views.items():
            self._main.execute(f"create or replace table {name} as {view.over('events')} order by {view.order}")
        self._main.execute("checkpoint; set preserve_insertion_order = false")

    def recompute(self) -> float:
        began = time.perf_counter()
        for name, view in self._views.items():
            self._main.execute(f"create or replace table {name} as {view.over('lake')}")
        return time.perf_counter() - began

    def spellings(self, query: Query) -> list[str]:
        return [*query.both, *query.duckdb]

    def ask(self, sql: str, threads: int, repeats: int) -> list[Result]:
        self._main.execute(f"set threads = {threads}; prepare asked as {sql}")
        (statement,) = self._main.extract_statements("execute asked")
        results = []
        for _ in range(repeats):
            began = time.perf_counter()
            results.append((self._main.execute(statement).fetchall(), time.perf_counter() - began))
        self._main.execute("reset threads")
        return [([list(map(_plain, row)) for row in rows], seconds) for rows, seconds in results]

    def disk_bytes(self) -> int:
        return int(self._main.sql("select sum(used_blocks * block_size) from pragma_database_size()").fetchall()[0][0])

    def _insert(self, table: str, file: Path) -> str:
        """A name's first suffix is the format. DuckDB takes any second for the compression."""
        schema = self._schema
        template, options = {
            ".ndjson": (schema.insert, {"layout": "'newline_delimited'"}),
            ".json": (schema.insert, {"layout": "'array'"}),
            ".csv": (schema.insert_csv, {"delimiter": "','"}),
            ".tsv": (schema.insert_csv, {"delimiter": "'\t'"}),
            ".parquet": ("insert into {table} from read_parquet({file})", {}),
        }[file.suffixes[0]]
        return template.format(table=table, file=literal(file), **options)


def _plain(value: Any) -> Any:
    return value.replace(tzinfo=UTC).isoformat() if isinstance(value, datetime) else value
