"""Orders and their receipts."""

from bakery.prices import price


def total(order: dict[str, int]) -> int:
    return sum(price(item, count) for item, count in order.items())


def receipt(order: dict[str, int]) -> str:
    lines = [f"{count} x {item}" for item, count in sorted(order.items())]
    return "\n".join([*lines, f"Total: {total(order) / 100:.2f}"])
