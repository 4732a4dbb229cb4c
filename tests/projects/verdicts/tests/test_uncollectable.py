raise RuntimeError("while importing")


def test_never_collected():
    assert True
