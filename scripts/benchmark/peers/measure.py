"""A peer's figure for each line."""

import statistics
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import cast

from benchmark import files
from benchmark.events import Events
from benchmark.figure import Figure, duration, size
from benchmark.peers.duck import DuckDB
from benchmark.peers.peer import CORES, Peer, in_child
from benchmark.trial import WRITERS, Figures, empty_folder, timed
from benchmark.workload import Query
from harness.failure import CheckError, expect
from harness.rows import Bound, Row, compare

# A peer has no speed layer, and a cached result would be stale, so its plain query stands for all three.
_GROUPS = ("batch", "speed", "refresh")
_LEAST_ERROR_ALLOWED = 0.02
_TRIES = 3


def check_rows(peer: str, query: Query, rows: Sequence[Sequence[object]], truth: Sequence[Row]) -> None:
    """Fail unless a peer's rows, which have no names, are right."""
    columns = list(truth[0]) if truth else []
    bounds = {column: Bound(max(bound.each, _LEAST_ERROR_ALLOWED)) for column, bound in query.bounds.items()}
    compare(f"{query.name} on {peer}", [dict(zip(columns, row, strict=False)) for row in rows], truth, bounds)


class Measure:
    """One peer on one workload. `version` is known once it has run."""

    def __init__(self, kind: type[Peer], events: Events, lines: Sequence[str], repeats: int) -> None:
        self.version = ""
        self._kind = kind
        self._events = events
        self._lines = set(lines)
        self._repeats = repeats
        self._files = [body.path for body in events.bodies]
        workload = events.workload
        self._lines_of = {query.name: [f"{group}/{query.name}" for group in _GROUPS] for query in workload.queries}
        self._lines_of[workload.scan.name] = ["scan"]
        self._timed = [q for q in (*workload.queries, workload.scan) if self._lines & set(self._lines_of[q.name])]

    def figures(self) -> Figures:
        if "ingest-no-views" in self._lines:
            yield "ingest-no-views", self._ingest(self._files, with_views=False)
        if self._timed or self._lines & {"ingest", "ingest-and-run", "recompute", "disk", "memory"}:
            with self._open(with_views=True) as peer:
                yield from self._with_views(peer)
        for line, with_views in zip(files.POSTED_LINES, (True, False), strict=True):
            if line in self._lines:
                yield line, self._ingest([body.path for body in files.csv_bodies(self._events)], with_views=with_views)
        for kind in files.KINDS:
            if self._lines & set(files.lines(kind)):
                yield from self._load(kind)

    def _ingest(self, bodies: Sequence[Path], *, with_views: bool) -> Figure:
        with self._open(with_views=with_views) as peer:
            seconds = timed(partial(peer.ingest, bodies, WRITERS))
            self._check_count(peer)
            if with_views:
                self._check(peer)
        return duration(seconds, self._events.count)

    def _load(self, kind: str) -> Figures:
        if self._kind is not DuckDB:
            return
        file = files.whole(self._events, kind)
        with self._open(with_views=True) as peer:
            importing, building = cast(DuckDB, peer).load(file)
            self._check_count(peer)
            self._check(peer)
        for line, seconds in zip(files.lines(kind), (importing + building, importing), strict=True):
            yield line, duration(seconds, self._events.count)

    def _with_views(self, peer: Peer) -> Figures:
        count = self._events.count
        ingest = duration(timed(partial(peer.ingest, self._files, WRITERS)), count)
        yield from (("ingest", ingest), ("ingest-and-run", ingest))
        self._check(peer)
        unmerged = {query.name: self._fastest(peer, query) for query in self._timed}
        peer.merge()
        for query in self._timed:
            seconds, how = min(unmerged[query.name], self._fastest(peer, query))
            print(f"  {query.name} is fastest {how}", file=sys.stderr)
            yield from ((line, duration(seconds)) for line in self._lines_of[query.name])
        yield "disk", size(peer.disk_bytes())
        if "recompute" in self._lines:
            yield "recompute", duration(peer.recompute(), count)
            self._check(peer)
        yield "memory", size(peer.peak_memory())

    def _fastest(self, peer: Peer, query: Query) -> tuple[float, str]:
        """Try each spelling on one thread and on all, and give those near the best their full repeats."""
        tried = {}
        for sql in peer.spellings(query):
            try:
                for threads in sorted({1, CORES}):
                    tried[sql, threads] = min(self._times(peer, query, sql, threads, _TRIES))
            except CheckError as error:
                if not query.bounds:
                    raise
                print(f"  left out as too coarse: {' '.join(sql.split())}: {error}", file=sys.stderr)
        if not tried:
            raise CheckError(f"no spelling of {query.name} is right on {self._kind.name}")
        return min(
            (
                statistics.median(self._times(peer, query, sql, threads, self._repeats)),
                f"with threads = {threads} as: {' '.join(sql.split())[:100]}",
            )
            for (sql, threads), seconds in tried.items()
            if seconds <= 1.25 * min(tried.values())
        )

    def _check_count(self, peer: Peer) -> None:
        ((rows, _),) = peer.ask("select count() from events", 1, 1)
        expect(f"{self._kind.name}: the number of events", rows[0][0], self._events.count)

    def _check(self, peer: Peer) -> None:
        """Check the views through the first spelling of each query, which reads one."""
        for query in self._events.workload.queries:
            self._times(peer, query, peer.spellings(query)[0], CORES, 1)

    def _times(self, peer: Peer, query: Query, sql: str, threads: int, repeats: int) -> list[float]:
        truth = self._events.truth(query)
        results = peer.ask(sql, threads, repeats)
        for rows, _ in results:
            check_rows(self._kind.name, query, rows, truth)
        return [seconds for _, seconds in results]

    @contextmanager
    def _open(self, *, with_views: bool) -> Iterator[Peer]:
        schema = self._events.workload.schemas[self._kind.name]
        with (
            empty_folder() as folder,
            in_child(self._kind, folder, schema, self._events.parquet, with_views=with_views) as peer,
        ):
            self.version = peer.version()
            yield peer
