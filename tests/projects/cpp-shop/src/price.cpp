#include "shop/price.h"

int shop::price(int net) { return net * 2; }
