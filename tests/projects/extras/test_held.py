"""Stops once, between two other tests."""

from gate import pass_gate
from shop.price import total


def test_before():
    assert total(1) == 2


def test_held():
    assert pass_gate()
    assert total(2) == 4


def test_then():
    assert total(3) == 6
