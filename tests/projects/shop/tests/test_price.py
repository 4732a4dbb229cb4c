from shop.price import total


def test_total():
    assert total(2) == 4


def test_zero():
    assert total(0) == 0
