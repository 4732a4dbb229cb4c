import pytest
from keepers import ways, work


@pytest.mark.parametrize("name", [name for name in dir(work) if name[0] != "_"])
def test_fills(name):
    getattr(ways, name)()
