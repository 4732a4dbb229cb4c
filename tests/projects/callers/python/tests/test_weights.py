from unittest import mock

import depot
from depot import incomes, parcels


def test_reexport():
    assert depot.weigh(1) == 3


def test_namesake():
    assert incomes.gross(1) == 2


def test_fixture(load):
    assert load == [102]


def test_decorated():
    assert parcels.freight(1) == 30


@mock.patch("depot.weights.gross", return_value=1)
def test_mocked(_):
    assert parcels.freight(1) == 10


def test_mock_misses(monkeypatch):
    monkeypatch.setattr("depot.weights.gross", None)
    assert parcels.Parcel(1).cost() == 9
