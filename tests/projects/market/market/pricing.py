import json
from pathlib import Path

from .models import Receipt

SHIPPING_CENTS = 499
FREE_SHIPPING_FROM = 5000
COUPONS = Path(__file__).parents[1] / "data" / "coupons.json"


def receipt(goods, coupon):
    if coupon:
        goods -= goods * json.loads(COUPONS.read_text()).get(coupon, 0) // 100
    shipping = 0 if goods >= FREE_SHIPPING_FROM else SHIPPING_CENTS
    return Receipt(goods=goods, shipping=shipping, total=goods + shipping)
