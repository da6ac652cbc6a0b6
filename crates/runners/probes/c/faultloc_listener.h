/* Follows each file of GoogleTest's tests, from version 1.10. In a batch, it says where each test starts and ends. */
#if defined(TYPED_TEST_SUITE) && defined(GTEST_FLAG) && !defined(FAULTLOC_LISTENER)
#define FAULTLOC_LISTENER

#include <stdlib.h>
#include <string.h>

#include <string>

#include "faultloc_probe.h"

struct FaultlocListener : ::testing::EmptyTestEventListener {
    bool is_batch = false;

    static bool listen() {
        static bool is_listening = false;
        if (!is_listening && faultloc_is_on() && faultloc.mode == faultloc_cover)
            ::testing::UnitTest::GetInstance()->listeners().Append(new FaultlocListener);
        return is_listening = true;
    }

    void OnTestProgramStart(const ::testing::UnitTest &) override {
        is_batch = getenv("FAULTLOC_BATCH");
        /* A program that a test starts is part of that test. */
        unsetenv("FAULTLOC_BATCH");
    }

    void OnTestStart(const ::testing::TestInfo &test) override {
        if (!is_batch) return;
        memset(faultloc.seen, 0, sizeof faultloc.seen);
        faultloc_fprintf(faultloc.log, "S\t%s%s.%s\n", getenv("FAULTLOC_PREFIX") ? getenv("FAULTLOC_PREFIX") : "",
                         test.test_suite_name(), test.name());
    }

    void OnTestEnd(const ::testing::TestInfo &test) override {
        const ::testing::TestResult &result = *test.result();
        /* What is torn down after a test has failed is not why it did. */
        if (is_batch || result.Failed()) memset(faultloc.seen, 1, sizeof faultloc.seen);
        if (!is_batch) return;
        std::string text;
        for (int at = 0; text.empty() && at < result.total_part_count(); at++)
            if (result.GetTestPartResult(at).failed()) text = result.GetTestPartResult(at).message();
        for (char &letter : text) letter = letter == '\n' ? '\1' : letter == '\t' ? '\2' : letter;
        faultloc_fprintf(faultloc.log, "E\t%s\t%s\n",
                         result.Failed() ? "failed" : result.Passed() ? "passed" : "skipped", text.c_str());
    }
};

static const bool faultloc_is_listening __attribute__((used)) = FaultlocListener::listen();

#endif
