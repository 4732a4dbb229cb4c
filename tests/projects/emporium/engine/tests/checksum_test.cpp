#include <engine/digits.h>
#include <gtest/gtest.h>

TEST(Checksum, IsOneDigit) { EXPECT_EQ(check_digit(15), 1); }
