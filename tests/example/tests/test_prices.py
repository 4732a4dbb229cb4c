import pytest

from bakery.prices import price


@pytest.mark.parametrize(("item", "cents"), [("bagel", 150), ("croissant", 220), ("rye", 480)])
def test_one_piece(item, cents):
    assert price(item, 1) == cents


def test_a_dozen_costs_eleven():
    assert price("bagel", 12) == 11 * 150
