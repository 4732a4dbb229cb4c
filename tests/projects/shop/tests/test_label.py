import pytest

from shop.label import label


def test_label():
    assert label("pen").endswith("pen")


@pytest.mark.slow
def test_long_label():
    assert len(label("n" * 100)) == 102
