#include <gtest/gtest.h>

#include <fstream>

#include "shop/label.h"

TEST(Label, IsAsOnFile) {
    std::string word;
    std::ifstream("data/label.txt") >> word;
    EXPECT_EQ(shop::label(), word);
}

TEST(Label, Skips) { GTEST_SKIP() << "no printer"; }

TEST(Label, DISABLED_Prints) { FAIL(); }

template <class T> struct Sizes : testing::Test {};
TYPED_TEST_SUITE(Sizes, testing::Types<int>);
TYPED_TEST(Sizes, Fit) { EXPECT_GT(sizeof(TypeParam), 1U); }
