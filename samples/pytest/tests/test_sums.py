import os
from pathlib import Path

import pytest

from sums import clamp, halve, settle, share


def pick(scenario, failing, passing):
    return failing if os.environ.get("SCENARIO") == scenario else passing


halve(pick("stuck", 3, 4))


def test_inside():
    assert clamp(5, 0, 10) == 5


def test_bound():
    assert clamp(pick("wrong", 11, 10), 0, 10) == 10


def test_guests():
    assert share(6, pick("throw", 1, 2)) == 6


def test_debt():
    assert settle(pick("crash", 101, 1)) > 0


def test_steps():
    assert halve(pick("hang", 3, 4)) == 2


def test_luck():
    if pick("flaky", True, False) and not Path(os.environ["MARK"]).exists():
        Path(os.environ["MARK"]).touch()
        assert clamp(1, 0, 10) == 2


@pytest.mark.skip
def test_later():
    assert clamp(1, 0, 10) == 2


@pytest.mark.parametrize("value, wanted", [(-1, 0), (pick("odd", 12, 10), 10)], ids=["below", "a b::<c> 'd' (e)*"])
def test_rows(value, wanted):
    assert clamp(value, 0, 10) == wanted
