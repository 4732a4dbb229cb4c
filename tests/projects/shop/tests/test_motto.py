from shop.motto import motto


def test_motto():
    assert motto() == "fresh"
