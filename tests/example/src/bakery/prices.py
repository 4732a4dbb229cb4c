"""Prices, in cents."""

import json
from pathlib import Path

DOZEN = 12


def price(item: str, count: int) -> int:
    """One piece is free with a dozen or more."""
    menu: dict[str, int] = json.loads((Path(__file__).parent / "menu.json").read_text())
    free = 1 if count >= DOZEN else 0
    return menu[item] * (count - free)
