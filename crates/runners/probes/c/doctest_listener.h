/* Follows one file of each program of doctest's tests, and says where its cases start and end. */
#if defined(DOCTEST_REGISTER_LISTENER) && !defined(DOCTEST_CONFIG_DISABLE) && !defined(FAULTLOC_DOCTEST)
#define FAULTLOC_DOCTEST

#ifndef FAULTLOC_LINT
#pragma GCC system_header
#endif

#include "listener.h"

namespace {

class FaultlocDoctestListener : public doctest::IReporter {
    bool reports_cases = false;
    bool has_case = false;
    bool is_explained = false;
    bool has_crashed = false;
    const doctest::TestCaseData *running = nullptr;

    static void open(const doctest::TestCaseData &test) {
        const bool has_suite = test.m_test_suite && *test.m_test_suite;
        doctest::String name = has_suite ? test.m_test_suite : "";
        doctest::String selector = name;
        name += has_suite ? " > " : "";
        name += test.m_name;
        selector += "\n";
        selector += test.m_name;
        faultloc_open_scope("test", name.c_str(), selector.c_str());
    }

    /* Reports the first thing that went wrong, which is the cause of the others, as doctest prints it. */
    void explain(doctest::String place, int line, const doctest::String &what) {
        if (!reports_cases || is_explained) return;
        is_explained = true;
        place += ":";
        place += doctest::toString(line);
        place += ": ERROR: ";
        place += what;
        faultloc_explain(place.c_str());
    }

    void test_run_start() override { reports_cases = faultloc_claim_cases(); }

    void test_run_end(const doctest::TestRunStats &) override {
        if (reports_cases && !has_case) faultloc_close_scope("unwanted");
    }

    void test_case_start(const doctest::TestCaseData &test) override {
        if (!reports_cases) return;
        has_case = true;
        is_explained = false;
        running = &test;
        open(test);
    }

    void test_case_end(const doctest::CurrentTestCaseStats &stats) override {
        /* The signal is raised again, and the launcher reports that. */
        if (!reports_cases || has_crashed) return;
        namespace reason = doctest::TestCaseFailureReason;
        const int expected = reason::ShouldHaveFailedAndDid | reason::CouldHaveFailedAndDid | reason::FailedExactlyNumTimes;
        const bool has_failed = stats.failure_flags && !(stats.failure_flags & expected);
        if (has_failed) explain(running->m_file, running->m_line, "test case did not end as it declares");
        faultloc_close_scope(has_failed ? "failed" : "passed");
    }

    /* This is also called for the cases that a filter leaves out. */
    void test_case_skipped(const doctest::TestCaseData &test) override {
        if (!reports_cases || !test.m_skip) return;
        has_case = true;
        open(test);
        faultloc_close_scope("skipped");
    }

    void test_case_exception(const doctest::TestCaseException &exception) override {
        has_crashed = exception.is_crash;
        if (!running || has_crashed) return;
        doctest::String what = "test case THREW exception: ";
        what += exception.error_string;
        explain(running->m_file, running->m_line, what);
    }

    void log_assert(const doctest::AssertData &check) override {
        if (!check.m_failed || (check.m_at & doctest::assertType::is_warn)) return;
        const doctest::String name = doctest::assertString(check.m_at);
        doctest::String what = name;
        what += "( ";
        what += check.m_expr;
        what += check.m_threw ? " ) THREW exception: " : " ) is NOT correct!";
        what += check.m_exception;
        if (check.m_decomp.size() > 0) {
            what += "\n  values: ";
            what += name;
            what += "( ";
            what += check.m_decomp;
            what += " )";
        }
        explain(check.m_file, check.m_line, what);
    }

    void log_message(const doctest::MessageData &message) override {
        if (!(message.m_severity & doctest::assertType::is_warn)) explain(message.m_file, message.m_line, message.m_string);
    }

    void report_query(const doctest::QueryData &) override {}
    void test_case_reenter(const doctest::TestCaseData &) override {}
    void subcase_start(const doctest::SubcaseSignature &) override {}
    void subcase_end() override {}

public:
    explicit FaultlocDoctestListener(const doctest::ContextOptions &) {}
};

}

DOCTEST_REGISTER_LISTENER("faultloc", 1, FaultlocDoctestListener);

#endif
