import os
import unittest
from pathlib import Path

from sums import clamp, halve, settle, share


def pick(scenario, failing, passing):
    return failing if os.environ.get("SCENARIO") == scenario else passing


halve(pick("stuck", 3, 4))


class Sums(unittest.TestCase):
    def test_inside(self):
        self.assertEqual(clamp(5, 0, 10), 5)

    def test_below(self):
        self.assertEqual(clamp(-1, 0, 10), 0)

    def test_bound(self):
        self.assertEqual(clamp(pick("wrong", 11, 10), 0, 10), 10)

    def test_guests(self):
        self.assertEqual(share(6, pick("throw", 1, 2)), 6)

    def test_debt(self):
        self.assertTrue(settle(pick("crash", 101, 1)))

    def test_steps(self):
        self.assertEqual(halve(pick("hang", 3, 4)), 2)

    def test_luck(self):
        if pick("flaky", True, False) and not Path(os.environ["MARK"]).exists():
            Path(os.environ["MARK"]).touch()
            self.assertEqual(clamp(1, 0, 10), 2)

    @unittest.skip("later")
    def test_later(self):
        self.assertEqual(clamp(1, 0, 10), 2)

    def test_rows(self):
        with self.subTest("a b::<c> 'd' (e)*"):
            self.assertEqual(clamp(pick("odd", 12, 10), 0, 10), 10)
