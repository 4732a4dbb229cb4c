import pytest
from fastapi.testclient import TestClient
from market.main import app
from market.models import Item, User
from market.store import Store, current_store


@pytest.fixture
def client():
    store = Store({1: Item(id=1, name="Kettle", cents=2000)}, {"ada": User(name="ada", email="ada@example.com")})
    app.dependency_overrides[current_store] = lambda: store
    yield TestClient(app)
    app.dependency_overrides.clear()
