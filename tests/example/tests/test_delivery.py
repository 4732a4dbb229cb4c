import pytest

from bakery.delivery import shortest_round


def test_round_the_block():
    assert shortest_round([(1, 1), (0, 1), (1, 0)]) == 4


@pytest.mark.parametrize("houses", [7, 8, 9])
def test_along_one_street(houses):
    assert shortest_round([(house, 0) for house in range(houses, 0, -1)]) == 2 * houses


def test_both_sides_of_the_street():
    stops = [(house, side) for house in range(5) for side in (0, 1)]
    assert shortest_round(stops[1:]) == 10
