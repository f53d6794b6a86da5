"""Millrace on a real Kafka broker and MinIO, which share its cores."""

import json
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmark.millrace import Millrace
from benchmark.workload import Workload
from harness import services
from harness.client import Json
from harness.oracle import Body
from harness.server import Servers
from harness.topic import Topic

PARTITIONS = 4

Serve = Callable[[Path, Json, Path, services.Services], AbstractContextManager[Servers]]


@dataclass(frozen=True)
class Delay:
    p50_seconds: float
    p99_seconds: float


class OnKafka(Millrace):
    def __init__(
        self, servers: Servers, workload: Workload, folder: Path, topic: Topic, keys: Mapping[str, str]
    ) -> None:
        super().__init__(servers, workload, folder)
        self.variables |= keys
        self._count = workload.count
        self._topic = topic

    def drain(self, bodies: Sequence[Body]) -> float:
        """Fill the topic while the engine is stopped. Return the seconds from its start until all is queryable."""
        self.stop()
        for body in bodies:
            self._topic.kcat(body.path, "lz4")
        began = time.perf_counter()
        self.start()
        self.await_queryable(bodies)
        return time.perf_counter() - began

    def follow(self, bodies: Sequence[Body], rate: int) -> Delay:
        """Produce `rate` events a second, and time each from when it is due until a query's reply counts it."""
        flags = {
            "broker": self._topic.broker,
            "topic": self._topic.name,
            "partitions": self._topic.partitions,
            "rate": rate,
            "server": f"http://{self._client.address}",
            "count": json.dumps(self._count),
        }
        delay = Delay(**self._run_load("scripts/topicload", flags, [body.path for body in bodies]))
        self.await_queryable(bodies)
        return delay


@contextmanager
def start(binary: Path, serve: Serve, workload: Workload, folder: Path) -> Iterator[Millrace]:
    with services.start(folder, "minio") as started:
        topic = Topic(started.broker, workload.name, PARTITIONS)
        with serve(binary, workload.config, folder, started) as servers:
            engine = OnKafka(servers, workload, folder, topic, started.keys)
            engine.settle()  # so that no run at start-up takes a share of the first events
            yield engine
