"""What an event, a shard and a fan-out cost. Processor times include what a process uses when idle."""

import json
import random
import statistics
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

from harness.client import Client, Json
from harness.failure import expect, report, wait_until
from harness.server import STORE_PREFIX, Server
from harness.services import BUCKET
from harness.topic import Topic
from shardcheck.fleet import PARTITIONS, Shards, Site, await_ready, stop

_DATASET = "visits"
_FIRST = int(datetime(2026, 1, 1, tzinfo=UTC).timestamp()) * 1000
_DAY, _DAYS = 86_400_000, 32
_REQUEST_EVENTS = 5000
_MIB = 1 << 20

_FIELDS = {"country": "string", "device": "string", "page": "string", "visitor": "int", "millis": "int"}
_METRICS = {"visits": "count(*)", "mean_millis": "avg(millis)"}
_CONFIG = {
    "datasets": {_DATASET: {"time": {"field": "seen", "format": "epoch_ms"}, "fields": _FIELDS, "schedule": "manual"}},
    "views": {"hourly": {"dataset": _DATASET, "grain": "1h", "dimensions": ["country", "device"], "metrics": _METRICS}},
    "query": {"max_lag": "50s"},
    "batch": {"archive": {"max_age": "5s"}},
}
_DASHBOARD = {"view": "hourly", "granularity": "1d", "group_by": ["device"]}


def run(site: Site, seed: int, events: int, queries: int) -> None:
    Topic(site.services.broker, _DATASET, PARTITIONS)
    draw, devices = random.Random(seed), Counter[str]()
    history = list(_write(site.folder / "history", _visits(draw, events, 0, _DAYS - 1, devices)))
    today = list(_write(site.folder / "today", _visits(draw, events // _DAYS, _DAYS - 1, 1, devices)))
    one = site.shards(_CONFIG, 1, 1, ["batch"])
    ingest, batch = (site.launch(role, role, one.query.config_file) for role in ("ingest", "batch"))
    await_ready([*one.all(), ingest, batch])
    lines = [f"{events:,} events over {_DAYS - 1} days, in requests of {_REQUEST_EVENTS:,}; {PARTITIONS} partitions"]
    for role, server in (("speed", one.speed[0]), ("serving", one.serving[0])):
        lines.append(_line(f"memory of an empty {role} shard", server.process.own_memory() / _MIB, "MiB"))
    report("measuring events")
    lines += _event_costs(site, one, ingest, batch, history, events)
    _send(ingest, today)
    wait_until("the archiver", lambda: batch.metric("millrace_archived_events_total") == devices.total())
    lines += [
        f"{queries:,} uncached queries, one at a time: {json.dumps(_DASHBOARD)}",
        "  shards   median ms   p99 ms   CPU ms: query process   each shard process   MiB: speed   serving",
    ]
    for count in (1, 2, 4):
        report(f"measuring queries of {count} speed and {count} serving shards")
        shards = one if count == 1 else site.shards(_CONFIG, count, 1, ["batch"])
        await_ready(shards.all())
        lines.append(_query_costs(shards, queries, devices))
        stop(shards.all())
    print("", *lines, "", sep="\n")


def _visits(draw: random.Random, events: int, first_day: int, days: int, devices: Counter[str]) -> Iterator[str]:
    """Make events in order of time, and count them by device."""
    for number in range(events):
        device = draw.choice(("phone", "desktop", "tablet"))
        devices[device] += 1
        yield (
            f'{{"seen":{_FIRST + first_day * _DAY + number * days * _DAY // events},'
            f'"country":"c{draw.randrange(50)}","device":"{device}","page":"/articles/{draw.randrange(10_000)}",'
            f'"visitor":{draw.randrange(1_000_000)},"millis":{draw.randrange(5000)}}}\n'
        )


def _write(folder: Path, lines: Iterator[str]) -> Iterator[Path]:
    folder.mkdir()
    for number, first in enumerate(lines):
        file = folder / f"{number}.ndjson"
        file.write_text("".join([first, *islice(lines, _REQUEST_EVENTS - 1)]))
        yield file


def _send(ingest: Server, files: list[Path]) -> None:
    with closing(ingest.client.another()) as client:
        for file in files:
            client.send_file(_DATASET, file)


def _event_costs(site: Site, one: Shards, ingest: Server, batch: Server, files: list[Path], events: int) -> list[str]:
    workers = {"ingest": ingest, "a speed shard": one.speed[0], "the archiver": batch}
    before = {name: _cpu([server]) for name, server in workers.items()}
    _send(ingest, files)
    expect("the events counted", _devices(one.query.client).total(), events)
    used = {name: _cpu([server]) - before[name] for name, server in workers.items()}
    wait_until("the archiver", lambda: batch.metric("millrace_archived_events_total") == events)
    archived = _cpu([batch])
    one.query.client.run_batch(_DATASET)
    used |= {"the archiver": archived - before["the archiver"], "a run": _cpu([batch]) - archived}
    store = site.services.folder / "minio" / "data" / BUCKET / STORE_PREFIX
    places = {
        "as JSON": files,
        "in Kafka": list((site.services.folder / "kafka" / "data").glob(f"{_DATASET}-*/*.log")),
        "in master data": list((store / "master").rglob("*")),
        "in the view": list((store / "views").rglob("*")),
    }
    sizes = {name: sum(path.stat().st_size for path in paths if path.is_file()) for name, paths in places.items()}
    return [_line(f"CPU of {name}", seconds / events * 1e6, "µs an event") for name, seconds in used.items()] + [
        _line(f"size {name}", size / events, "bytes an event") for name, size in sizes.items()
    ]


def _query_costs(shards: Shards, queries: int, devices: Counter[str]) -> str:
    client, parts = shards.query.client, [*shards.speed, *shards.serving]
    for _ in range(10):  # these also fill the shards' memory
        expect("the visits by device", _devices(client), devices)
    front, back = _cpu([shards.query]), _cpu(parts)
    millis = [client.query(_DASHBOARD, cached=False).seconds * 1000 for _ in range(queries)]
    front, back = (_cpu([shards.query]) - front) * 1000 / queries, (_cpu(parts) - back) * 1000 / queries / len(parts)
    speed, serving = (max(s.process.own_memory() for s in each) / _MIB for each in (shards.speed, shards.serving))
    median, p99 = statistics.median(millis), statistics.quantiles(millis, n=100, method="inclusive")[-1]
    return f"{len(shards.speed):8}{median:12.2f}{p99:9.2f}{front:24.2f}{back:21.2f}{speed:13.0f}{serving:10.0f}"


def _devices(client: Client) -> Counter[str]:
    rows: list[Json] = client.query(_DASHBOARD, cached=False).body["rows"]
    counts = Counter[str]()
    for row in rows:
        counts[row["device"]] += row["visits"]
    return counts


def _cpu(servers: Iterable[Server]) -> float:
    return sum(server.process.cpu_seconds() for server in servers)


def _line(what: str, figure: float, unit: str) -> str:
    return f"  {what:34}{figure:8.2f} {unit}"
