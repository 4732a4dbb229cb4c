package cart_test

import (
	"testing"

	"example.com/shop/cart"
)

func TestCheckout(t *testing.T) {
	if got := cart.Checkout(0); got != 0 {
		t.Fatal(got)
	}
}
