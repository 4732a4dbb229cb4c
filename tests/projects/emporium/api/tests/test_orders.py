from storefront.orders import show


def test_order():
    assert show("7") == {"id": "7"}
