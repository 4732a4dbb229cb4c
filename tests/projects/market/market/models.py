from pydantic import BaseModel, Field


class NewItem(BaseModel):
    name: str
    cents: int = Field(gt=0)


class Item(NewItem):
    id: int


class User(BaseModel):
    name: str = Field(min_length=3)
    email: str


class Line(BaseModel):
    item: int
    quantity: int = Field(default=1, gt=0)


class Order(BaseModel):
    lines: list[Line]
    coupon: str = ""


class Receipt(BaseModel):
    goods: int
    shipping: int
    total: int
