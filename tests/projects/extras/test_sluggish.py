import time

from shop.price import total


def test_brisk():
    assert total(1) == 2


def test_sluggish():
    time.sleep(1.5)
    assert total(2) == 4
