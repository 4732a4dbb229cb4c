"""Stops before and after it reads a file. Its name puts it after the other tests."""

from pathlib import Path

from gate import pass_gate
from shop.price import total


def test_gated():
    assert pass_gate()
    motto = Path("data/motto.txt").read_text()
    assert pass_gate()
    assert motto == "fresh\n"
    assert total(2) == 4
