#include <shop/price.h>

int main() { return shop::price(0); }
