"""The rule for levelling off must tell a leak from a cache that fills."""

import unittest

from soakcheck.resources import CACHE, GOROUTINES, levels
from soakcheck.workload import CACHE_MIB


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

    def test_a_cache_may_fill_but_not_overflow(self) -> None:
        self.assertFalse(CACHE.grows(0, CACHE_MIB / 2, CACHE_MIB))
        self.assertTrue(CACHE.grows(*[2 * CACHE_MIB] * 3))
