"""Every script's verdict rests on compare, so it must refuse what is wrong."""

import unittest
from datetime import datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from harness.failure import CheckError
from harness.rows import DISTINCT, QUANTILE, Bound, Row, compare

NEW_YORK = datetime(2001, 4, 2, tzinfo=ZoneInfo("America/New_York"))

# The truth, its bound, an answer that is right, and one that is only just wrong.
VALUES: list[tuple[object, Bound | None, object, object]] = [
    (2**70, None, 2**70, 2**70 + 1),
    (Decimal("0.10"), None, Decimal("0.1"), Decimal("0.100000000000000001")),
    (0.1, None, Decimal("0.10000000001"), Decimal("0.100000001")),
    (None, None, None, 0),
    (0, None, 0, None),
    (True, None, True, 1),
    ("1", None, "1", 1),
    (datetime(2001, 4, 2), None, "2001-04-02T00:00:00Z", "2001-04-02T00:00:00"),
    (NEW_YORK, None, "2001-04-02T00:00:00-04:00", "2001-04-02T04:00:00Z"),
    (100, DISTINCT, 100, 101),
    (1000, DISTINCT, 1030, 1041),
    (-200, QUANTILE, -202, -203),
    (0, QUANTILE, 0, Decimal("0.001")),
]


class CompareTest(unittest.TestCase):
    def test_values(self) -> None:
        for truth, bound, right, wrong in VALUES:
            with self.subTest(truth=truth):
                bounds = {"x": bound} if bound else {}
                compare("right", [{"x": right}], [{"x": truth}], bounds)
                with self.assertRaises(CheckError):
                    compare("wrong", [{"x": wrong}], [{"x": truth}], bounds)

    def test_shape(self) -> None:
        truth: list[Row] = [{"x": 1}, {"x": 2}]
        for wrong in (truth[:1], truth * 2, truth[::-1], [{"x": 1}, {"x": 2, "y": 3}], [{"x": 1}, {}]):
            with self.subTest(wrong=wrong), self.assertRaises(CheckError):
                compare("wrong", wrong, truth, {})

    def test_standard_error(self) -> None:
        truth = [{"x": 1000}] * 100
        compare("right", [{"x": 1010}] * 100, truth, {"x": DISTINCT})
        with self.assertRaises(CheckError):
            compare("wrong", [{"x": 1020}] * 100, truth, {"x": DISTINCT})
