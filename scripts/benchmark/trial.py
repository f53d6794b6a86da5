"""What every scenario has: the lines asked for, a folder, a clock, and for Millrace a check of its answers."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmark.events import Events
from benchmark.figure import Figure, duration
from benchmark.millrace import Millrace
from benchmark.workload import Query, Workload
from harness.rows import compare

WRITERS = 2

Figures = Iterator[tuple[str, Figure]]

# Starts Millrace without events, in an empty folder.
Starter = Callable[[Workload, Path], AbstractContextManager[Millrace]]


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


@contextmanager
def empty_folder() -> Iterator[Path]:
    os.sync()  # or an engine's first fsync waits for what others wrote
    with tempfile.TemporaryDirectory(prefix="millrace-bench-") as folder:
        yield Path(folder)


@dataclass(frozen=True)
class Trial:
    """A Millrace, its events, and the lines that were asked for."""

    engine: Millrace
    events: Events
    lines: Sequence[str]
    repeats: int

    def fill_both_layers(self) -> None:
        """Send all events, and leave the newest tenth in the speed layer."""
        self.engine.ingest(self.events.older, WRITERS)
        self.engine.settle()
        self.engine.ingest(self.events.newest_tenth, WRITERS)

    def median(self, query: Query, repeats: int, events: str = "") -> float:
        """Ask without caches, and then check each answer: an engine that waits for a check goes cold."""
        truth = self.events.truth(query, events)
        with self.engine.connect() as wire:
            answers = [wire.ask(query.request) for _ in range(repeats)]
        for answer in answers:
            compare(query.name, answer.rows, truth, query.bounds)
        return statistics.median(answer.seconds for answer in answers)

    def check(self, events: str = "") -> None:
        """Check the dashboard against the rows of some SQL, by default all events."""
        for query in self.events.workload.queries:
            self.median(query, 1, events)

    def time_query(self, line: str, query: Query, events: str = "") -> Figures:
        if line in self.lines:
            yield line, duration(self.median(query, self.repeats, events))

    def time_dashboard(self, group: str, events: str = "") -> Figures:
        self.check(events)
        for query in self.events.workload.queries:
            yield from self.time_query(f"{group}/{query.name}", query, events)


@dataclass(frozen=True)
class Scenario:
    """Steps on a fresh Millrace, and the lines that they give."""

    run: Callable[[Trial], Figures]
    lines: list[str]
    memory_line: str = "memory"  # which takes its peak, if any does
    events: Callable[[int], Events] | None = None  # given the count asked for; by default the workload's own


def dashboard_lines(workload: Workload, group: str) -> list[str]:
    return [f"{group}/{query.name}" for query in workload.queries]
