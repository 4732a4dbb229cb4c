import pytest


@pytest.fixture
def broken_setup():
    raise RuntimeError("in set-up")


@pytest.fixture
def broken_teardown():
    yield
    raise RuntimeError("in teardown")


@pytest.fixture
def skipping():
    pytest.skip("from a fixture")


def test_setup_error(broken_setup):
    assert True


def test_teardown_error(broken_teardown):
    assert True


def test_skip_then_teardown_error(broken_teardown):
    pytest.skip("too late to help")


def test_unknown_fixture(no_such_fixture):
    assert True


def test_skipped_by_a_fixture(skipping):
    raise AssertionError


def test_beside_the_errors():
    assert True
