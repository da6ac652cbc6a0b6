#include <gtest/gtest.h>

#include <cstdio>
#include <cstdlib>
#include <string>

extern "C" int clamp(int, int, int), share(int, int), settle(int), halve(unsigned);

static int pick(std::string scenario, int failing, int passing) {
    return std::getenv("SCENARIO") && scenario == std::getenv("SCENARIO") ? failing : passing;
}

TEST(Sums, Inside) { EXPECT_EQ(clamp(5, 0, 10), 5); }
TEST(Sums, Bound) { EXPECT_EQ(clamp(pick("wrong", 11, 10), 0, 10), 10); }
TEST(Sums, Guests) { EXPECT_EQ(share(6, pick("throw", 1, 2)), 6); }
TEST(Sums, Debt) { EXPECT_GT(settle(pick("crash", 101, 1)), 0); }
TEST(Sums, Steps) { EXPECT_EQ(halve(pick("hang", 3, 4)), 2); }
TEST(Sums, Later) { GTEST_SKIP(); }

TEST(Sums, Luck) {
    if (pick("flaky", 1, 0) && std::fopen(std::getenv("MARK"), "wx")) EXPECT_EQ(clamp(1, 0, 10), 2);
}

struct Rows : testing::TestWithParam<std::pair<int, int>> {
    static void SetUpTestSuite() {
        if (pick("stuck", 1, 0)) halve(3);
    }
};
TEST_P(Rows, Clamp) { EXPECT_EQ(clamp(GetParam().first, 0, 10), GetParam().second); }
INSTANTIATE_TEST_SUITE_P(All, Rows, testing::Values(std::make_pair(-1, 0), std::make_pair(pick("odd", 12, 10), 10)));
