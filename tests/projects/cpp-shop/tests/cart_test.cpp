#include <gtest/gtest.h>

#include "shop/cart.h"

TEST(Cart, StartsEmpty) { EXPECT_EQ(shop::Cart().total(), 0); }

struct Sums : testing::TestWithParam<int> {};

TEST_P(Sums, Double) {
    shop::Cart cart;
    cart.add(GetParam());
    EXPECT_EQ(cart.total(), GetParam() * 2);
}

INSTANTIATE_TEST_SUITE_P(Small, Sums, testing::Values(0, 3));
