"""The better peer's time for each query, over its own table of the raw events."""

import json
import math
import statistics
import sys
from collections.abc import Sequence
from dataclasses import asdict

from benchmark.events import Events
from benchmark.peers.clickhouse import ClickHouse
from benchmark.peers.duck import DuckDB
from benchmark.peers.measure import check_rows
from benchmark.peers.peer import CORES, Peer, in_child
from benchmark.timings.line import ENOUGH_SECONDS, REPEATS, Timing
from benchmark.trial import empty_folder
from benchmark.workload import Query
from harness.failure import CheckError

_QUICK_SECONDS = 0.02  # below this, one thread may beat all
_WARMING_SECONDS = 0.02  # a peer whose first try is this far past twice the other's time gets no more


def best_times(events: Events, queries: Sequence[Query], *, reuse: bool) -> tuple[dict[str, Timing], list[str]]:
    """Return the times by line, and the wrong answers. Times are kept beside the events, for `reuse`."""
    file = events.parquet.with_name("peers.json")
    saved = {key: Timing(**each) for key, each in json.loads(file.read_text()).items()} if file.exists() else {}
    wanted = {_key(query): query for query in queries if not (reuse and _key(query) in saved)}
    best: dict[str, Timing] = {}
    faults = []
    for kind in (DuckDB, ClickHouse) if wanted else ():
        print(f"{kind.name} on {events.count:,} events", file=sys.stderr)
        schema = events.workload.schemas[kind.name]
        with empty_folder() as folder, in_child(kind, folder, schema, events.parquet, with_views=False) as peer:
            peer.write([events.parquet])
            peer.merge()
            for key, query in wanted.items():
                to_beat = best[key].seconds if key in best else math.inf
                try:
                    seconds = _time(peer, kind.name, query, events, to_beat)
                except (CheckError, RuntimeError) as error:
                    faults.append(f"{query.name} on {kind.name}: {error}")
                    continue
                if seconds < to_beat:
                    best[key] = Timing(seconds, note=kind.name)
    saved |= best
    file.write_text(json.dumps({key: asdict(each) for key, each in saved.items()}))
    return {query.name: saved[_key(query)] for query in queries if _key(query) in saved}, faults


def _key(query: Query) -> str:
    return repr((query.duckdb, query.clickhouse))


def _time(peer: Peer, name: str, query: Query, events: Events, to_beat: float) -> float:
    (sql,) = peer.spellings(query)
    ((rows, cold),) = peer.ask(sql, CORES, 1)
    check_rows(name, query, rows, events.truth(query))
    if cold > 2 * to_beat + _WARMING_SECONDS:
        return cold
    repeats = max(1, min(REPEATS, int(ENOUGH_SECONDS / cold)))
    threads = {1, CORES} if cold < _QUICK_SECONDS else {CORES}
    return min(cold, *(statistics.median(each for _, each in peer.ask(sql, count, repeats)) for count in threads))
