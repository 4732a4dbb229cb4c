from books.titles import tidy


def test_tidy():
    assert tidy(" Emma ") == "Emma"
