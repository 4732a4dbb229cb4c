from ._core import gross


def total(prices):
    return gross(sum(prices))
