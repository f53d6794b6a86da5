"""What is measured. Each scenario has a fresh engine, and checks its answers after every step."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from benchmark.engine import Consumer, Engine, Service
from benchmark.report import Figure, duration, size
from benchmark.workload import Events, Query, Workload
from harness.rows import compare

WRITERS = 2
CLIENTS = 64
PRODUCED_A_SECOND = 50_000
PRODUCED_BODIES = 15

Figures = Iterator[tuple[str, Figure]]


@dataclass(frozen=True)
class Trial:
    """An engine, its events, and the lines that were asked for."""

    engine: Engine
    events: Events
    lines: Sequence[str]
    repeats: int

    def ask(self, query: Query, sent: int) -> float:
        """Check one answer, and return the seconds that it took."""
        answer = self.engine.query(query)
        compare(query.name, answer.rows, self.events.truth(query, sent), query.bounds)
        return answer.seconds

    def check(self, sent: int) -> None:
        for query in self.events.workload.queries:
            self.ask(query, sent)

    def time_queries(self, group: str) -> Figures:
        self.check(self.events.count)  # which also warms up the engine and the oracle
        for query in self.events.workload.queries:
            if (line := f"{group}/{query.name}") in self.lines:
                yield line, duration(statistics.median(self.ask(query, self.events.count) for _ in range(self.repeats)))


def _timed(work: Callable[[], None]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def _history(trial: Trial) -> Figures:
    engine, events = trial.engine, trial.events
    ingest = _timed(lambda: engine.ingest(events.older + events.newest_tenth, WRITERS))
    # Nothing comes between the two, or background work would get time that neither counts.
    first_run = _timed(engine.settle)
    yield "ingest", duration(ingest, events.count)
    yield "first-run", duration(first_run, events.count)
    yield "ingest-and-run", duration(ingest + first_run, events.count)
    yield from trial.time_queries("batch")
    yield "disk", size(engine.disk_bytes())
    if "recompute" in trial.lines:
        yield "recompute", duration(_timed(engine.recompute), events.count)
        trial.check(events.count)


def _live(trial: Trial) -> Figures:
    trial.engine.ingest(trial.events.older, WRITERS)
    trial.engine.settle()
    trial.engine.ingest(trial.events.newest_tenth, WRITERS)
    yield from trial.time_queries("speed")


def _single_events(trial: Trial) -> Figures:
    if isinstance(trial.engine, Service):
        body = trial.events.older[0]
        load = trial.engine.post_singly(body, CLIENTS)
        trial.check(len(body.events))
        yield "single/posts", duration(load.seconds, len(body.events))
        yield "single/p99", duration(load.p99_seconds)


def _filled_topic(trial: Trial) -> Figures:
    if isinstance(trial.engine, Consumer):
        seconds = trial.engine.drain(trial.events.older + trial.events.newest_tenth)
        trial.check(trial.events.count)
        yield "kafka/drain", duration(seconds, trial.events.count)


def _steady_producer(trial: Trial) -> Figures:
    if isinstance(trial.engine, Consumer):
        bodies = trial.events.older[:PRODUCED_BODIES]
        delay = trial.engine.follow(bodies, PRODUCED_A_SECOND)
        trial.check(bodies[-1].events.stop)
        yield "kafka/delay-p50", duration(delay.p50_seconds)
        yield "kafka/delay-p99", duration(delay.p99_seconds)


@dataclass(frozen=True)
class Scenario:
    run: Callable[[Trial], Figures]
    lines: list[str]


def scenarios(workload: Workload) -> list[Scenario]:
    def queries(group: str) -> list[str]:
        return [f"{group}/{query.name}" for query in workload.queries]

    return [
        Scenario(_history, ["ingest", "first-run", "ingest-and-run", "recompute", *queries("batch"), "disk", "memory"]),
        Scenario(_live, queries("speed")),
        Scenario(_single_events, ["single/posts", "single/p99"]),
        Scenario(_filled_topic, ["kafka/drain"]),
        Scenario(_steady_producer, ["kafka/delay-p50", "kafka/delay-p99"]),
    ]
