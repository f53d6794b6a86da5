"""A workload's events as files, and the right answers. Both are computed once and cached."""

import hashlib
import os
import pickle
import sys
from pathlib import Path

import duckdb

from benchmark.workload import Query, Workload
from harness import oracle
from harness.oracle import Body, literal
from harness.rows import Row
from harness.workspace import cached

REQUEST_EVENTS = 100_000
TRICKLE_REQUEST_EVENTS = 100
TRICKLE_REQUESTS = 25

_PARQUET = "events.parquet"


def _digest(*recipe: object) -> str:
    return hashlib.sha256(repr((*recipe, duckdb.__version__)).encode()).hexdigest()


class Events:
    """`count` events as request bodies and as Parquet, and a trickle of small bodies that follows them."""

    def __init__(self, workload: Workload, count: int) -> None:
        self.workload = workload
        self.count = count
        older = count - count // 10
        self.parquet, (self.older, self.newest_tenth) = self._generate(
            workload.generate(count), [range(older), range(older, count)], REQUEST_EVENTS
        )
        self.bodies = self.older + self.newest_tenth
        end = count + TRICKLE_REQUESTS * TRICKLE_REQUEST_EVENTS
        self._trickle_parquet, (self.trickle,) = self._generate(
            f"from ({workload.generate(end)}) where seq >= {count}", [range(count, end)], TRICKLE_REQUEST_EVENTS
        )

    def first(self, sent: int) -> str:
        """Return SQL for the events that arrive first."""
        return f"from read_parquet([{literal(self.parquet)}, {literal(self._trickle_parquet)}]) where seq < {sent}"

    def truth(self, query: Query, events: str = "") -> list[Row]:
        """Return the right answer over the rows of some SQL, by default the `count` events."""
        sql = f"with events as not materialized ({events or self.first(self.count)}) {query.truth}"
        file = self.parquet.with_name(f"{_digest(sql)[:16]}.truth")
        if not file.exists():
            draft = file.with_suffix(f".{os.getpid()}")
            with oracle.connect() as database:
                draft.write_bytes(pickle.dumps(oracle.select(database, sql)))
            draft.rename(file)
        return list(pickle.loads(file.read_bytes()))

    def _generate(self, sql: str, spans: list[range], size: int) -> tuple[Path, list[list[Body]]]:
        """Return the Parquet file of some events, and the bodies of each span of them."""
        workload = self.workload

        def write(folder: Path) -> None:
            print(f"generating {sum(map(len, spans)):,} {workload.name} events", file=sys.stderr)
            parquet = literal(folder / _PARQUET)
            with oracle.connect() as database:
                database.execute(f"copy ({sql}) to {parquet}")
                for body in (body for span in spans for body in oracle.split(span, size, folder)):
                    rows = f"from {parquet} where seq >= {body.events.start} and seq < {body.events.stop} order by seq"
                    copy = f"copy (select {workload.sent_columns} {rows}) to {literal(body.path)}"
                    database.execute(f"{copy} (format {workload.sent_format})")

        folder = cached(f"bench-{workload.name}-{self.count}-{_digest(sql, workload.sent_columns, size)[:8]}", write)
        return folder / _PARQUET, [oracle.split(span, size, folder) for span in spans]
