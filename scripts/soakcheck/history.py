"""What was sent and acknowledged, and the answers that this allows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from threading import Lock

from harness.client import Json
from harness.failure import CheckError
from soakcheck.workload import LANES, WRITERS, Span

# A count of events, and the sum of their weights.
Total = tuple[int, int]
# A number of requests for each writer, which sends one at a time.
Mark = Sequence[int]

_NOTHING: Total = (0, 0)


class History:
    """Threads may share it."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.events = 0
        self._lock = Lock()
        self._sent = [0] * WRITERS
        self._acknowledged = [0] * WRITERS
        self._spans = set(spans)
        # By span, writer and lane: the total before each of the lane's requests, and after its last.
        self._running: defaultdict[tuple[Span, int, int], list[Total]] = defaultdict(lambda: [_NOTHING])

    def send(self, writer: int, events: list[Json]) -> None:
        """Record a writer's next request, before its first byte leaves."""
        with self._lock:
            for span in self._spans:
                weights = [event["weight"] for event in events if span[0] <= event["seen"] < span[1]]
                totals = self._running[span, writer, self._sent[writer] % LANES]
                totals.append((totals[-1][0] + len(weights), totals[-1][1] + sum(weights)))
            self._sent[writer] += 1
            self.events += len(events)

    def acknowledge(self, writer: int) -> None:
        with self._lock:
            self._acknowledged[writer] += 1

    def acknowledged(self) -> Mark:
        with self._lock:
            return tuple(self._acknowledged)

    def sent(self) -> Mark:
        with self._lock:
            return tuple(self._sent)

    def check(self, what: str, rows: list[Json], span: Span, acknowledged: Mark, sent: Mark) -> None:
        """Fail unless rows count each acknowledged request once, others that were sent once or not, and no more."""
        answer = {(row["writer"], row["lane"]): (row["events"], row["weights"]) for row in rows}
        if len(answer) != len(rows):
            raise CheckError(f"{what} has a group twice: {rows}")
        wrong = []
        for writer in range(WRITERS):
            for lane in range(LANES):
                least, most = (len(range(lane, mark[writer], LANES)) for mark in (acknowledged, sent))
                with self._lock:
                    allowed = _possible(self._running[span, writer, lane][least : most + 1])
                if (got := answer.pop((writer, lane), _NOTHING)) not in allowed:
                    wrong.append(f"writer {writer}, lane {lane} has {got}, expected one of {sorted(allowed)}")
        wrong += [f"nothing was sent for {group}" for group in answer]
        if wrong:
            history = f"{acknowledged} requests were acknowledged before it, and {sent} sent by its end"
            raise CheckError("\n".join([f"{what} has {len(wrong)} wrong (events, weights); {history}:", *wrong[:10]]))


def _possible(running: list[Total]) -> set[Total]:
    """Return the first total with any choice of the steps after it: partitions are read in no common order."""
    totals = {running[0]}
    for before, after in pairwise(running):
        totals |= {(events + after[0] - before[0], weights + after[1] - before[1]) for events, weights in totals}
    return totals
