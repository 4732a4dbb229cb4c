from pricing.labels import label


def test_label():
    assert label(150) == "1.50"
