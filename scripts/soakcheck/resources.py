"""Samples what the processes and the store use, and judges whether it levels off. Linux only."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from harness.server import Server
from soakcheck.stage import Stage, files_below

# Over less than this, caches are still filling and housekeeping has had too few rounds.
LEAST_SECONDS = 300

_MIB = 1 << 20


@dataclass(frozen=True)
class Measure:
    """A figure may rise by a share of its early level, plus some slack."""

    name: str
    share: float
    slack: float

    def grows(self, early: float, middle: float, late: float) -> bool:
        """Report whether it rose by more than it may, and had not come to rest by the middle."""
        allowed = self.share * early + self.slack
        return late - early > allowed and late - middle > allowed / 4


MEMORY = Measure("memory, MiB", 0.2, 16)
GOROUTINES = Measure("goroutines", 0.1, 10)
OPEN_FILES = Measure("open files", 0.1, 10)
FOLDER = Measure("data folder, MiB", 0.2, 8)
STORE_BYTES = Measure("bytes per event", 0.2, 0)
# Files that are never deleted would keep step with the events, so their number is judged too.
STORE_FILES = Measure("Parquet files", 0.25, 50)


def levels(samples: Sequence[float]) -> tuple[float, float, float]:
    """Return the medians of the first, second and last third."""
    third = max(1, len(samples) // 3)
    return median(samples[:third]), median(samples[third:-third] or samples), median(samples[-third:])


class Resources:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._times: list[float] = []
        self._samples: defaultdict[Measure, defaultdict[str, list[float]]] = defaultdict(lambda: defaultdict(list))

    def sample(self, events: int) -> None:
        """Take one of each figure. All must be well."""
        self._times.append(time.monotonic())
        for name, server in self._stage.servers.items():
            self._samples[MEMORY][name].append(server.process.own_memory() / _MIB)
            self._samples[GOROUTINES][name].append(_goroutines(server))
            self._samples[OPEN_FILES][name].append(len(list(Path(f"/proc/{server.process.pid}/fd").iterdir())))
            blocks = sum(status.st_blocks for status in files_below(server.data_dir).values())
            self._samples[FOLDER][name].append(blocks * 512 / _MIB)
        sizes = self._stage.store.sizes("")
        self._samples[STORE_BYTES]["store"].append(sum(sizes.values()) / events)
        self._samples[STORE_FILES]["store"].append(sum(path.endswith(".parquet") for path in sizes))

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


def _goroutines(server: Server) -> int:
    with closing(server.client.another()) as client:
        return int(re.findall(r"^go_goroutines (\d+)$", client.text("/metrics"), re.MULTILINE)[0])
