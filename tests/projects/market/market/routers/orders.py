from fastapi import APIRouter, HTTPException

from ..models import Order, Receipt
from ..pricing import receipt
from ..store import CurrentStore

router = APIRouter(prefix="/orders")


@router.post("", status_code=201)
def place_order(order: Order, store: CurrentStore) -> Receipt:
    if any(line.item not in store.items for line in order.lines):
        raise HTTPException(404, "no such item")
    return receipt(sum(store.items[line.item].cents * line.quantity for line in order.lines), order.coupon)
