from unittest import mock


def test_mocked():
    with mock.patch("shop.orphan.untested") as untested:
        untested.assert_not_called()
