package cart

import "example.com/shop/price"

func Checkout(count int) int { return price.Total(count) }
