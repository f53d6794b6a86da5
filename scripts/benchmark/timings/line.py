"""A row of the table: how to measure it, and what that gives."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

_REPEATS = 5
_ENOUGH_SECONDS = 0.3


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
    while len(seconds) < _REPEATS and sum(seconds) < _ENOUGH_SECONDS * (3 if len(seconds) < 3 else 1):
        seconds.append(once())
    return statistics.median(seconds)
