def test_health(client):
    assert client.get("/health").json() == {"status": "ok"}


def test_currency(client):
    assert client.get("/currency").json() == {"currency": "EUR"}


def test_an_unknown_path_is_not_found(client):
    assert client.get("/nowhere").status_code == 404


def test_a_wrong_method_is_refused(client):
    assert client.delete("/health").status_code == 405
