from depot import zones


def test_table():
    assert zones.ZONES["near"] == 1


def test_lookup():
    assert zones.LOOKUPS["far"]() == 9


def test_command():
    assert zones.obey("reroute") == "rerouted"
