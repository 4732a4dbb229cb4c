from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends

from .models import Item, User


@dataclass
class Store:
    items: dict[int, Item] = field(default_factory=dict)
    users: dict[str, User] = field(default_factory=dict)


_store = Store()


def current_store():
    return _store


CurrentStore = Annotated[Store, Depends(current_store)]
