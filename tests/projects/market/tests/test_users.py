def test_a_user_registers(client):
    assert client.post("/users", json={"name": "grace", "email": "grace@example.com"}).status_code == 201


def test_a_name_is_given_once(client):
    assert client.post("/users", json={"name": "ada", "email": "other@example.com"}).status_code == 409


def test_a_short_name_is_refused(client):
    assert client.post("/users", json={"name": "al", "email": "al@example.com"}).status_code == 422


def test_a_user_is_found(client):
    assert client.get("/users/ada").json()["email"] == "ada@example.com"
