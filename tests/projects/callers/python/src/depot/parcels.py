from . import weights
from .audit import logged
from .weights import gross as with_tare


class Parcel:
    def __init__(self, net):
        self.net = net

    def cost(self):
        return with_tare(self.net) * 3

    def label(self, gross=None):
        return gross or "parcel"


class Letter:
    def cost(self):
        return 1


def bill(item):
    return item.cost()


@logged
def freight(net):
    return weights.gross(net) * 10
