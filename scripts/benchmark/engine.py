"""What the scenarios need of a system that they measure."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, runtime_checkable

from benchmark.workload import Query, Workload
from harness.oracle import Body
from harness.rows import Row


@dataclass(frozen=True)
class Answer:
    rows: list[Row]
    seconds: float


@dataclass(frozen=True)
class Load:
    seconds: float
    p99_seconds: float


class Engine(Protocol):
    """A running system with a workload's tables and views."""

    def ingest(self, bodies: Sequence[Body], writers: int) -> None:
        """Return once the events are durable and queryable."""

    def settle(self) -> None:
        """Bring what has arrived into its form for history: a batch run, or a merge of parts."""

    def recompute(self) -> None:
        """Rebuild every view from the raw events."""

    def query(self, query: Query) -> Answer:
        """Answer without a cache of results."""

    def peak_memory(self) -> int: ...

    def disk_bytes(self) -> int: ...


@runtime_checkable
class Service(Protocol):
    """An engine that has clients over a network."""

    def post_singly(self, body: Body, clients: int) -> Load:
        """Send each event in a request of its own."""


@dataclass(frozen=True)
class Delay:
    p50_seconds: float
    p99_seconds: float


@runtime_checkable
class Consumer(Protocol):
    """An engine that reads a Kafka topic."""

    def drain(self, bodies: Sequence[Body]) -> float:
        """Fill the topic while the engine is stopped. Return the seconds from its start until all is queryable."""

    def follow(self, bodies: Sequence[Body], rate: int) -> Delay:
        """Produce `rate` events a second, and time each from when it is due until a query's reply counts it."""


# Starts an engine without events, in an empty folder.
Starter = Callable[[Workload, Path], AbstractContextManager[Engine]]
