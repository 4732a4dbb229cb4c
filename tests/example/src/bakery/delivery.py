"""The van's round. Every order of stops is tried, which makes its tests the slow ones."""

import itertools
import math

Point = tuple[int, int]
BAKERY = (0, 0)


def shortest_round(stops: list[Point]) -> float:
    return min(length([BAKERY, *order, BAKERY]) for order in itertools.permutations(stops))


def length(route: list[Point]) -> float:
    return sum(map(math.dist, route, route[1:]))
