"""Which faults come next. They are dealt from shuffled decks, so a run meets every kind on every target."""

import random
from collections.abc import Iterator, Sequence
from typing import TypeVar

from soakcheck.faults import KINDS, RARE_KINDS, Fault, Kind

T = TypeVar("T")

_OVERLAPS = (1, 1, 2, 2, 3, 3)


class Plan:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)
        self._kinds = self._deal([*KINDS, *KINDS, *RARE_KINDS])
        self._targets = {kind.name: self._deal(kind.targets) for kind in (*KINDS, *RARE_KINDS)}
        self._waiting: Fault | None = None

    def episode(self, *, restarts: bool) -> list[Fault]:
        """Return one to three faults that overlap."""
        faults: list[Fault] = []
        size = self._random.choice(_OVERLAPS)
        while len(faults) < size:
            fault, self._waiting = self._waiting or self._next(), None
            if fault.kind.restarts and not restarts:
                continue
            if any(fault.kind.alone or other.kind.alone or fault.target == other.target for other in faults):
                self._waiting = fault
                break
            faults.append(fault)
        return faults

    def fault(self, kind: Kind, target: str, seconds: float) -> Fault:
        return Fault(kind, target, self._random.uniform(0, 1), seconds, random.Random(self._random.random()))

    def _next(self) -> Fault:
        kind = next(self._kinds)
        return self.fault(kind, next(self._targets[kind.name]), self._random.uniform(0.1, 1) * kind.longest)

    def _deal(self, cards: Sequence[T]) -> Iterator[T]:
        while True:
            yield from self._random.sample(cards, len(cards))
