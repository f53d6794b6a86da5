"""Samples what the processes and the store use, and judges whether it levels off. Linux only."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from math import inf
from pathlib import Path

from harness.server import Server
from soakcheck.stage import Stage, files_below
from soakcheck.workload import CACHE_MIB

# Over less than this, caches are still filling and housekeeping has had too few rounds.
LEAST_SECONDS = 300

_MIB = 1 << 20


@dataclass(frozen=True)
class Measure:
    """A figure may rise by a share of its early level, plus some slack, and must stay under its ceiling."""

    name: str
    share: float
    slack: float
    ceiling: float = inf

    def grows(self, early: float, middle: float, late: float) -> bool:
        """Report whether it rose by more than it may, and had not come to rest by the middle, or ends too high."""
        allowed = self.share * early + self.slack
        return (late - early > allowed and late - middle > allowed / 4) or late > self.ceiling


HEAP = Measure("live heap, MiB", 0.2, 8)
# The collector lets garbage take 192 MiB, so this shows only a large leak, or one outside the heap.
RESIDENT = Measure("resident, MiB", 0.2, 192)
GOROUTINES = Measure("goroutines", 0.1, 10)
OPEN_FILES = Measure("open files", 0.1, 10)
# A cache may take long to fill. A copy that is being written comes on top of its budget.
CACHE = Measure("cache/, MiB", 0, inf, 1.25 * CACHE_MIB)
FOLDER = Measure("other disk, MiB", 0.2, 8)
STORE_BYTES = Measure("bytes per event", 0.2, 0)
# Files that are never deleted would keep step with the events, so their number is judged too.
STORE_FILES = Measure("Parquet files", 0.25, 50)


def levels(samples: Sequence[float]) -> tuple[float, float, float]:
    """Return the lower quartile of the first, second and last third: work under way adds peaks, a leak lifts it all."""
    third = max(1, len(samples) // 3)
    parts = samples[:third], samples[third:-third] or samples, samples[-third:]
    early, middle, late = (sorted(part)[len(part) // 4] for part in parts)
    return early, middle, late


class Resources:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._times: list[float] = []
        self._samples: defaultdict[Measure, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def sample(self, events: int) -> None:
        """Take one of each figure. All must be well."""
        self._times.append(time.monotonic())
        for name, server in self._stage.servers.items():
            metrics = _metrics(server)
            self._samples[HEAP][name].append(metrics["go_memstats_heap_alloc_bytes"] / _MIB)
            self._samples[RESIDENT][name].append(server.process.own_memory() / _MIB)
            self._samples[GOROUTINES][name].append(metrics["go_goroutines"])
            self._samples[OPEN_FILES][name].append(len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())))
            files = files_below(server.data_dir)
            cached = [files.pop(path) for path in list(files) if path.is_relative_to(server.data_dir / "cache")]
            self._samples[CACHE][name].append(sum(status.st_size for status in cached) / _MIB)
            # By blocks, as Badger's files are mostly holes.
            self._samples[FOLDER][name].append(sum(status.st_blocks for status in files.values()) * 512 / _MIB)
        stored = self._stage.store_files()
        self._samples[STORE_BYTES]["store"].append(sum(status.st_size for status in stored.values()) / events)
        self._samples[STORE_FILES]["store"].append(sum(path.parent.suffix == ".parquet" for path in stored))

    def judged(self) -> bool:
        return bool(self._times) and self._times[-1] - self._times[0] >= LEAST_SECONDS

    def growing(self) -> Iterator[str]:
        """Describe each figure that does not level off."""
        for measure, owners in self._samples.items():
            for owner, samples in owners.items():
                if self.judged() and measure.grows(*levels(samples)):
                    yield f"{owner} does not level off in {measure.name}: {_spell(samples)}"

    def table(self) -> Iterator[str]:
        verdict = "" if self.judged() else f"; NOT JUDGED, as they span under {LEAST_SECONDS} s"
        yield f"early/middle/late in the last third, of {len(self._times)} samples{verdict}"
        for measure, owners in self._samples.items():
            yield f"  {measure.name:18}" + "".join(f"{f'{who} {_spell(each)}':21}" for who, each in owners.items())


def _spell(samples: Sequence[float]) -> str:
    return "/".join(f"{level:.0f}" for level in levels(samples))


def _metrics(server: Server) -> dict[str, float]:
    """Return Go's metrics just after a collection, and keep the profiles beside the log to explain a leak."""
    with closing(server.client.another()) as client:
        # It takes two collections to empty a sync.Pool.
        for profile in ("heap", "heap", "goroutine"):
            server.process.log.with_suffix(f".{profile}").write_bytes(client.fetch(f"/debug/pprof/{profile}?gc=1"))
        lines = re.findall(r"^(go_\w+) (\S+)$", client.fetch("/metrics").decode(), re.MULTILINE)
    return {name: float(value) for name, value in lines}
