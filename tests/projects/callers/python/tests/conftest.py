import pytest
from depot.weights import gross


@pytest.fixture
def heavy():
    return gross(100)


@pytest.fixture
def load(heavy):
    return [heavy]
