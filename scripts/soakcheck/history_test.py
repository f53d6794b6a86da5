"""The soak test's verdict rests on History.check, so it must refuse what is wrong."""

import random
import unittest
from collections.abc import Iterable

from harness.client import Json
from harness.failure import CheckError
from soakcheck import workload
from soakcheck.history import History
from soakcheck.workload import ALWAYS, LANES

# The query began with this many requests acknowledged, and ended with two more in each lane sent.
ACKNOWLEDGED = LANES + 5
SENT = ACKNOWLEDGED + 2 * LANES


def answer(requests: Iterable[list[Json]]) -> list[Json]:
    events = [event for request in requests for event in request]
    groups = {(each["writer"], each["lane"]) for each in events}
    weights = {key: [each["weight"] for each in events if (each["writer"], each["lane"]) == key] for key in groups}
    return [{"writer": w, "lane": n, "events": len(each), "weights": sum(each)} for (w, n), each in weights.items()]


class CheckTest(unittest.TestCase):
    def setUp(self) -> None:
        draw = random.Random(1)
        self.history = History([ALWAYS])
        self.requests = [workload.events(draw, 0, number) for number in range(SENT + 1)]
        for request in self.requests:
            self.history.send(0, request)

    def check(self, rows: list[Json]) -> None:
        self.history.check("the answer", rows, ALWAYS, (ACKNOWLEDGED, 0, 0), (SENT, 0, 0))

    def test_requests_under_way_may_count_in_any_order(self) -> None:
        due, under_way = self.requests[:ACKNOWLEDGED], self.requests[ACKNOWLEDGED:SENT]
        for counted in ([], under_way, under_way[-1:], under_way[::3]):
            self.check(answer(due + counted))

    def test_wrong_answers(self) -> None:
        due, under_way = self.requests[:ACKNOWLEDGED], self.requests[ACKNOWLEDGED:SENT]
        wrong = {
            "nothing": [],
            "the oldest is lost": answer(due[1:]),
            "the newest is lost": answer(due[:-1]),
            "a later one stands in": answer(due[:-1] + under_way),
            "one counts twice": answer(due + due[:1]),
            "one under way counts twice": answer(due + under_way[:1] * 2),
            "one counts in part": answer([*due, max(under_way, key=len)[1:]]),
            "one was not sent yet": answer(due + self.requests[SENT:]),
            "a value has changed": answer([[each | {"weight": each["weight"] + 1} for each in due[0]], *due[1:]]),
            "a row is repeated": answer(due) + answer(due)[:1],
            "a group is made up": answer([*due, [due[0][0] | {"lane": LANES}]]),
        }
        for name, rows in wrong.items():
            with self.subTest(name), self.assertRaises(CheckError):
                self.check(rows)
