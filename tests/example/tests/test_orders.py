from bakery.orders import receipt, total


def test_total():
    assert total({"bagel": 2, "rye": 1}) == 780


def test_receipt():
    assert receipt({"rye": 1, "bagel": 2}) == "2 x bagel\n1 x rye\nTotal: 7.80"
