#include <engine/queue.hpp>
#include <gtest/gtest.h>

TEST(Queue, Grows) { EXPECT_EQ(waiting_minutes(3), 6); }
