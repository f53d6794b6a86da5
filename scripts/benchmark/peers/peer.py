"""What the measurements need of a peer."""

import multiprocessing
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from multiprocessing.managers import BaseManager
from pathlib import Path
from typing import Any, ClassVar

from benchmark.workload import Query, Schema

CORES = len(os.sched_getaffinity(0))

# A result's rows, with times in RFC 3339, and the seconds that it took.
Result = tuple[list[Sequence[Any]], float]


class Peer(ABC):
    """A database in a folder. `lake` is its name for the events as a Parquet file."""

    name: ClassVar[str]

    @abstractmethod
    def __init__(self, folder: Path, schema: Schema, parquet: Path, with_views: bool) -> None: ...

    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def write(self, files: Sequence[Path]) -> None:
        """Insert NDJSON or CSV files one by one, on a connection of their own, and keep up the views."""

    @abstractmethod
    def merge(self) -> None:
        """Compact what the inserts left."""

    @abstractmethod
    def recompute(self) -> float:
        """Rebuild every view from the Parquet file, and return the seconds that it took."""

    @abstractmethod
    def spellings(self, query: Query) -> list[str]: ...

    @abstractmethod
    def ask(self, sql: str, threads: int, repeats: int) -> list[Result]: ...

    @abstractmethod
    def disk_bytes(self) -> int:
        """Count what the tables take, without space that awaits its release."""

    def ingest(self, files: Sequence[Path], writers: int) -> None:
        with ThreadPoolExecutor(writers) as pool:
            list(pool.map(self.write, [files[writer::writers] for writer in range(writers)]))

    def peak_memory(self) -> int:
        status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
        return int(status["VmHWM"].split()[0]) * 1024


@contextmanager
def in_child(kind: type[Peer], folder: Path, schema: Schema, parquet: Path, *, with_views: bool) -> Iterator[Peer]:
    """Run a peer in a process of its own, so that its memory is its own, and gone at the end."""
    BaseManager.register("open", kind)
    with BaseManager(ctx=multiprocessing.get_context("spawn")) as manager:
        yield manager.open(folder, schema, parquet, with_views)  # type: ignore[attr-defined]
