/* Follows one file of each program of GoogleTest's tests, and says where its suites and cases start and end. */
#if defined(GTEST_FLAG) && !defined(FAULTLOC_GOOGLETEST)
#define FAULTLOC_GOOGLETEST

#ifndef FAULTLOC_LINT
#pragma GCC system_header
#endif

#include <sstream>
#include <string>

#include "listener.h"

/* Before version 1.10, a suite was called a test case, and no test could be skipped. */
#ifdef TYPED_TEST_SUITE
#define FAULTLOC_SUITE TestSuite
#define FAULTLOC_SUITE_START OnTestSuiteStart
#define FAULTLOC_SUITE_END OnTestSuiteEnd
#else
#define FAULTLOC_SUITE TestCase
#define FAULTLOC_SUITE_START OnTestCaseStart
#define FAULTLOC_SUITE_END OnTestCaseEnd
#endif

namespace {

class FaultlocListener : public ::testing::EmptyTestEventListener {
    bool reports_cases = false;
    std::string suite_name;

    /* Reports the first check that failed, which is the cause of the others. */
    static void explain(const ::testing::TestResult &result) {
        for (int at = 0; at < result.total_part_count(); at++) {
            const ::testing::TestPartResult &part = result.GetTestPartResult(at);
            if (!part.failed()) continue;
            std::ostringstream text;
            if (part.file_name()) text << part.file_name() << ':' << std::to_string(part.line_number());
            text << ": Failure\n" << part.message();
            faultloc_explain(text.str().c_str());
            return;
        }
    }

    void OnTestProgramStart(const ::testing::UnitTest &program) override {
        reports_cases = faultloc_claim_cases();
        if (reports_cases && program.test_to_run_count() == 0) faultloc_close_scope("unwanted");
    }

    void FAULTLOC_SUITE_START(const ::testing::FAULTLOC_SUITE &suite) override {
        if (!reports_cases) return;
        suite_name = suite.name();
        faultloc_open_scope("group", suite.name(), (suite_name + ".*").c_str());
    }

    void OnTestStart(const ::testing::TestInfo &test) override {
        if (!reports_cases) return;
        const std::string name = suite_name + "." + test.name();
        faultloc_open_scope("test", name.c_str(), name.c_str());
    }

    void OnTestEnd(const ::testing::TestInfo &test) override {
        if (!reports_cases) return;
        const ::testing::TestResult &result = *test.result();
        explain(result);
        faultloc_close_scope(result.Failed() ? "failed" : result.Passed() ? "passed" : "skipped");
    }

    void FAULTLOC_SUITE_END(const ::testing::FAULTLOC_SUITE &suite) override {
        if (!reports_cases) return;
        explain(suite.ad_hoc_test_result());
        faultloc_close_scope(suite.ad_hoc_test_result().Failed() ? "failed" : "passed");
    }

    void OnTestProgramEnd(const ::testing::UnitTest &program) override {
        if (reports_cases) explain(program.ad_hoc_test_result());
    }
};

const bool faultloc_is_listening __attribute__((used)) =
    (::testing::UnitTest::GetInstance()->listeners().Append(new FaultlocListener), true);

}

#endif
