"""Turns pytest's reports into one verdict for each test, with a description of its first failure."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any

import pytest
from _pytest._io.saferepr import SafeRepr

from . import inputs, values
from .failures import Failure, describe
from .session import Session


class Verdicts:
    """A plug-in."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.reset()
        session.pause_in(SafeRepr, "repr")
        session.pause_in_assertions()

    def reset(self) -> None:
        self.verdict = "passed"
        self.failure: Failure | None = None
        self.compared: tuple[str | None, str | None] | None = None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> Generator[None, Any, None]:
        if op in ("==", "is", "in"):
            self.compared = values.text(left), values.text(right)
        with self.session.reporter.meter.paused():
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Generator[None, Any, None]:
        # For unittest's tests the error is attached inside this hook.
        if call.excinfo is None and call.when != "call":
            yield
            return
        with self.session.reporter.meter.paused():
            report = (yield).get_result()
            if report.failed and self.failure is None:
                self.failure = self._describe(item, call, report)

    def _describe(self, item: pytest.Item, call: pytest.CallInfo[None], report: pytest.TestReport) -> Failure:
        if call.excinfo is None:
            return Failure(values.text(str(report.longrepr)))
        failure = describe(call.excinfo.value, self.compared)
        if self.session.job.mode in ("cover", "verdicts"):
            failure.inputs = inputs.of_test(item)
            failure.call = inputs.of_helper(call.excinfo.tb)
        if call.when != "call":
            failure.message = f"Error at {call.when}: {failure.message}"
        return failure

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        """A try that will be repeated is reported neither as failed nor as skipped."""
        if report.failed:
            self.verdict = "failed"
            self.failure = self.failure or Failure(values.text(str(report.longrepr)))
        elif self.verdict == "passed" and (report.skipped or hasattr(report, "wasxfail")):
            # One skipped subtest doesn't skip its test.
            self.verdict = "passed" if hasattr(report, "context") else "skipped"
