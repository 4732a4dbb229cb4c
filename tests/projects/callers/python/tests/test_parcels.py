from contract import Billable
from depot.parcels import Letter, Parcel, bill
from depot.remote import ask


def test_parcel():
    assert bill(Parcel(1)) == 9


def test_letter():
    assert bill(Letter()) == 1


def test_label():
    assert Parcel(1).label() == "parcel"


def test_asked():
    assert ask(Parcel(1), "co" + "st") == 9


class TestLetter(Billable):
    def make(self):
        return Letter()
