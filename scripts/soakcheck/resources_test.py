"""The rule for levelling off must tell a leak from a cache that fills."""

import unittest

from soakcheck.resources import GOROUTINES, levels


class LevelTest(unittest.TestCase):
    def test_shapes(self) -> None:
        steps = range(60)
        shapes = {
            "flat": ([50] * 60, False),
            "a sawtooth": ([50 + 20 * (step % 4) for step in steps], False),
            "full by the middle": ([min(10 + 5 * step, 100) for step in steps], False),
            "a steady leak": ([50 + step // 2 for step in steps], True),
            "a late leap": ([50] * 45 + [100] * 15, True),
        }
        for name, (samples, grows) in shapes.items():
            with self.subTest(name):
                self.assertEqual(GOROUTINES.grows(*levels(samples)), grows)
