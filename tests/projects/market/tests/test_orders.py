from market.pricing import SHIPPING_CENTS


def test_a_small_order_pays_for_shipping(client):
    receipt = client.post("/orders", json={"lines": [{"item": 1}]}).json()
    assert receipt["shipping"] > 0
    assert receipt["total"] == 2000 + SHIPPING_CENTS


def test_a_large_order_ships_free(client):
    assert client.post("/orders", json={"lines": [{"item": 1, "quantity": 3}]}).json()["total"] == 6000


def test_a_coupon_lowers_the_price(client):
    assert client.post("/orders", json={"lines": [{"item": 1}], "coupon": "WELCOME"}).json()["goods"] == 1800


def test_an_unknown_item_cannot_be_ordered(client):
    assert client.post("/orders", json={"lines": [{"item": 9}]}).status_code == 404
