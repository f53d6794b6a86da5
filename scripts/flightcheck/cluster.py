"""Five processes on Kafka and S3, fed by three kinds of producer, with a part killed now and then."""

import random
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http import HTTPStatus
from itertools import cycle
from pathlib import Path
from typing import TypeVar

from flightcheck.deployment import Deployment, Probe
from flightcheck.outage import Outage, Parts
from flightcheck.store import s3_store
from flightcheck.views import DATASET
from harness import services
from harness.client import BROKEN_CONNECTION, Client, Json, StatusError
from harness.failure import expect, report, wait_until
from harness.oracle import Body
from harness.server import serve_apart
from harness.topic import Topic

T = TypeVar("T")

PARTITIONS = 3
GROUP = "millrace"
CODECS = ("none", "gzip", "snappy", "lz4", "zstd")
PRODUCERS = ("HTTP", "kcat", "transactions")

# By the number of the body, which also picks its producer.
WHILE_SENDING = {
    3: Outage("ingest"),
    4: Outage("speed"),
    5: Outage("batch"),
    6: Outage("kafka"),
    12: Outage("store"),
    13: Outage("serving"),
    14: Outage("query"),
    17: Outage("speed", loses_data=True),
    22: Outage("batch", loses_data=True),
    24: Outage("ingest"),
    26: Outage("kafka"),
    28: Outage("serving", loses_data=True),
}
# By the number of the run. The last two are left alone, so that their figures are checked.
WHILE_RUNNING = {1: Outage("batch"), 2: Outage("store"), 3: Outage("speed")}


class _Cluster:
    def __init__(self, parts: Parts, seed: int) -> None:
        self._parts = parts
        self._topic = parts.topic
        self._random = random.Random(seed)
        self._codecs = cycle(CODECS)
        self._bodies = self._runs = self._flights = self._aborted = 0
        self.store = s3_store(parts.services)

    @property
    def client(self) -> Client:
        client = self._parts.servers["query"].client
        client.close()  # the next call reconnects; a round outlasts the server's idle timeout
        return client

    def send(self, dataset: str, body: Body, probe: Probe) -> None:
        producer, outage = PRODUCERS[self._bodies % len(PRODUCERS)], WHILE_SENDING.get(self._bodies)
        self._bodies += 1
        self._flights += len(body.events)

        def work() -> None:
            if producer == "HTTP":
                accepted, _ = self._insist("ingest", outage, lambda c: c.send_file(dataset, body.path, body.path.name))
                expect("accepted", accepted, len(body.events))
            elif producer == "kcat":
                self._topic.kcat(body.path, next(self._codecs))
            else:
                self._transact(body)

        if outage:
            self._parts.endure(outage, self._random.uniform(0.03, 0.2), f"a send by {producer}", work, probe)
        else:
            work()

    def run_batch(self, dataset: str, probe: Probe, *, full: bool = False) -> Json | None:
        outage = WHILE_RUNNING.get(self._runs)
        self._runs += 1

        def work() -> Json | None:
            # A run that an outage ends is reported as failed, with a 500.
            run, attempts = self._insist("query", outage, lambda c: c.run_batch(dataset, full=full), may_fail=True)
            return run if attempts == 1 else None

        return self._parts.endure(outage, self._random.uniform(0.1, 0.6), "a run", work, probe) if outage else work()

    def finish(self, dataset: str) -> None:
        expect(
            "(bodies, runs) enough for every outage",
            (self._bodies > max(WHILE_SENDING), self._runs > max(WHILE_RUNNING)),
            (True, True),
        )
        # The log now ends in aborted records and markers, which must leave no lag.
        self._topic.transact([([b"{}"] * PARTITIONS, False)], "none")
        self.client.run_batch(dataset)
        catalog, ends = self.client.dataset(dataset), self._topic.ends()
        counts = [catalog[key] for key in ("batch_events", "speed_events", "rejected_events", "lag")]
        expect("[batch_events, speed_events, rejected_events, lag]", counts, [self._flights, 0, 0, 0])
        expect("the topic has the aborted records", sum(ends.values()) > self._flights + self._aborted, True)
        wait_until(f"the consumer group to reach {ends}", lambda: self._topic.committed(GROUP) == ends, 60)
        report(f"the consumer group is at the end of {sum(ends.values()):,} offsets, {self._aborted:,} of them aborted")

    def rewrite_config(self, sections: Json) -> None:
        self._parts.servers["query"].rewrite_config(sections)

    def _transact(self, body: Body) -> None:
        """Abort copies of real flights before, between and after the commits: if one counted, answers would differ."""
        flights = body.path.read_bytes().splitlines()
        half, copies = len(flights) // 2, flights[::20]
        transactions = [
            (copies, False),
            (flights[:half], True),
            (copies, False),
            (flights[half:], True),
            (copies, False),
        ]
        self._topic.transact(transactions, next(self._codecs))
        self._aborted += sum(len(records) for records, commit in transactions if not commit)

    def _insist(
        self, role: str, outage: Outage | None, call: Callable[[Client], T], *, may_fail: bool = False
    ) -> tuple[T, int]:
        """Repeat a call for as long as an outage explains its failure. Return its result and the attempts made."""
        passing = [HTTPStatus.SERVICE_UNAVAILABLE, *([HTTPStatus.INTERNAL_SERVER_ERROR] if may_fail else [])]
        results: list[T] = []
        attempts = 0

        def attempt() -> bool:
            nonlocal attempts
            attempts += 1
            try:
                with closing(self._parts.servers[role].client.another()) as client:
                    results.append(call(client))
            except StatusError as error:
                if not outage or error.status not in passing:
                    raise
            except BROKEN_CONNECTION:
                # A server may also reply 503 and hang up before it has read a whole body.
                if not outage:
                    raise
            return bool(results)

        wait_until(f"{role} to take a request", attempt)
        return results[0], attempts


@contextmanager
def start(binary: Path, config: Json, folder: Path, store: str, seed: int) -> Iterator[Deployment]:
    """Run the five roles on a new Kafka and a new store."""
    with services.start(folder, store) as started:
        topic = Topic(started.broker, DATASET, PARTITIONS)
        with serve_apart(binary, config, folder, started) as servers:
            yield _Cluster(Parts(servers, started, topic), seed)
