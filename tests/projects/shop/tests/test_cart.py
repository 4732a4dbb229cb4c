import pytest

from shop.cart import checkout


class TestCart:
    @pytest.mark.parametrize("count", [0, 2])
    def test_checkout(self, count):
        assert checkout([0] + [5] * count) == 10 * count
