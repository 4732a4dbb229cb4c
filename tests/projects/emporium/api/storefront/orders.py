from fastapi import APIRouter

from .order_pb2 import Order

router = APIRouter(prefix="/orders")


@router.get("/{order_id}")
def show(order_id: str):
    return {"id": Order(id=order_id).id}
