#include <shop/cart.h>
#include <shop/price.h>

void shop::Cart::add(int net) { sum += price(net); }
