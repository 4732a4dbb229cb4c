import pytest

from shop.contract import SizedContract


def test_passes():
    assert True


def test_fails():
    assert sum([1, 1]) == 3


def test_raises():
    raise KeyError("missing")


def test_exits():
    raise SystemExit(0)


@pytest.mark.parametrize("text", ["a", "a", "two words", "a::b", "x[0]", "café", "", "bad"])
def test_parametrised(text):
    assert text != "bad"


@pytest.mark.parametrize("nothing", [])
def test_no_parameters(nothing):
    raise AssertionError


@pytest.fixture(params=[1, 0])
def number(request):
    return request.param


def test_parametrised_by_a_fixture(number):
    assert number


class TestList(SizedContract):
    subject = (1,)

    class TestNested:
        def test_inside(self):
            assert True


class TestEmpty(SizedContract):
    subject = ()


globals()["test_generated"] = lambda: None
