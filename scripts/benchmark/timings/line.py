"""A row of the table: how to measure it, and what that gives."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

REPEATS = 5
ENOUGH_SECONDS = 0.4


@dataclass(frozen=True)
class Timing:
    seconds: float
    events: int = 0  # for a rate
    note: str = ""  # what Millrace read, or which peer it was


@dataclass(frozen=True)
class Line:
    name: str
    measure: Callable[[], Timing]  # which fails on a wrong result
    shell: str  # a command that does the same, for profiling
    essential: bool = False  # every later line needs its effect
    needed_by: tuple[str, ...] = ()  # or these do


def median(once: Callable[[], float]) -> float:
    """Repeat five times, or fewer where that is slow: noise then matters less."""
    seconds = [once()]
    while len(seconds) < REPEATS and sum(seconds) < ENOUGH_SECONDS:
        seconds.append(once())
    return statistics.median(seconds)
