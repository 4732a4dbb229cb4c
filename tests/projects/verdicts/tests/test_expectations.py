import pytest


@pytest.mark.skip(reason="closed on Sundays")
def test_skip_mark():
    raise AssertionError


@pytest.mark.skipif(False, reason="never")
def test_skipif_that_does_not_hold():
    assert True


def test_skip_call():
    pytest.skip("not today")


def test_importorskip():
    pytest.importorskip("a_module_that_is_nowhere")


@pytest.mark.xfail
def test_xfail():
    raise AssertionError


def test_xfail_call():
    pytest.xfail("known")


@pytest.mark.xfail(run=False)
def test_xfail_not_run():
    raise AssertionError


@pytest.mark.xfail(raises=KeyError)
def test_xfail_with_another_exception():
    raise ValueError


@pytest.mark.xfail
def test_xpass():
    assert True


@pytest.mark.xfail(strict=True)
def test_strict_xpass():
    assert True


@pytest.mark.parametrize(
    "number", [1, pytest.param(0, marks=pytest.mark.xfail), pytest.param(-1, marks=pytest.mark.skip)]
)
def test_marked_parameters(number):
    assert number > 0
