def test_items_are_listed(client):
    assert client.get("/items").json() == [{"id": 1, "name": "Kettle", "cents": 2000}]


def test_an_item_is_added(client):
    response = client.post("/items", json={"name": "Mug", "cents": 600})
    assert (response.status_code, response.json()["id"]) == (201, 2)


def test_an_item_needs_a_price(client):
    assert client.post("/items", json={"name": "Mug", "cents": 0}).status_code == 422


def test_an_unknown_item_is_not_found(client):
    assert client.get("/items/9").status_code == 404
