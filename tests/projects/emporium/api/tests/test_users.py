from storefront.users import show


def test_user():
    assert show("ada") == {"name": "Ada"}
