from fastapi import APIRouter, HTTPException

from ..models import Item, NewItem
from ..store import CurrentStore

router = APIRouter(prefix="/items")


@router.get("")
def list_items(store: CurrentStore) -> list[Item]:
    return list(store.items.values())


@router.post("", status_code=201)
def add_item(new: NewItem, store: CurrentStore) -> Item:
    item = Item(id=len(store.items) + 1, **new.model_dump())
    store.items[item.id] = item
    return item


@router.get("/{number}")
def get_item(number: int, store: CurrentStore) -> Item:
    if number not in store.items:
        raise HTTPException(404, "no such item")
    return store.items[number]
