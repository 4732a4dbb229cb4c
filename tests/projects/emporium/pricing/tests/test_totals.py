from pricing.totals import total


def test_total():
    assert total([40, 60]) == 120
