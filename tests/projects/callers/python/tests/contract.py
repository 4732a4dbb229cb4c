from depot.parcels import bill


class Billable:
    def test_is_billed(self):
        assert bill(self.make()) > 0
