"""Follows a result of unittest, and reports its tests and the fixtures of its classes and modules.

A fixture is a group. An error in one is a failure of its own, as it is to unittest.
"""

from __future__ import annotations

import re
import sys
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from . import files
from .failures import Failure, Frame, describe
from .session import Session

_OUTCOMES = ("addError", "addFailure", "addSubTest", "addUnexpectedSuccess", "addSkip", "addExpectedFailure")


class Verdicts:
    """`open_test` is called with each case that starts, and the groups of its fixtures."""

    def __init__(self, session: Session, open_test: Callable[[Any, list[int]], None]) -> None:
        self.session = session
        self.open_test = open_test
        self.result: Any = None
        self.running: Any = None
        self.verdict = "passed"
        self.failure: Failure | None = None
        #: The group of the latest set-up of each class and module, by its id.
        self.set_ups: dict[str, int] = {}

    def follow(self, result: Any) -> None:
        self.result = result
        usual_start = result.startTest
        usual_stop = result.stopTest

        def start(case: Any) -> None:
            if self.running is None:
                self.begin(case)
            usual_start(case)

        def stop(case: Any) -> None:
            usual_stop(case)
            if self.running is case:
                self.running = None
                self.session.close_test(self.verdict, self.failure)

        result.startTest = start
        result.stopTest = stop
        for name in _OUTCOMES:
            setattr(result, name, self.noting(name, getattr(result, name)))

    def begin(self, case: Any) -> None:
        self.running = case
        self.verdict = "passed"
        self.failure = None
        self.open_test(case, self.set_ups_of(type(case)))

    def set_ups_of(self, owner: type) -> list[int]:
        names = (class_id(owner), module_id(owner.__module__))
        return [self.set_ups[name] for name in names if name in self.set_ups]

    def has_failed_set_up(self, case: Any) -> bool:
        """In an earlier job, which may have hung there."""
        skip = self.session.job.skip
        return bool(skip) and (class_id(type(case)) in skip or module_id(type(case).__module__) in skip)

    def noting(self, name: str, usual: Callable[..., Any]) -> Callable[..., Any]:
        def note(case: Any, *arguments: Any, **named: Any) -> Any:
            # Python 3.12.1 skips a test without starting it.
            if not self.session.reporter.open and isinstance(case, unittest.TestCase):
                self.begin(case)
            with self.session.reporter.meter.paused():
                self.note(name, case, arguments[-1] if arguments else None)
                return usual(case, *arguments, **named)

        return note

    def note(self, outcome: str, case: Any, detail: Any) -> None:
        if self.verdict == "failed":
            return
        if outcome in ("addSkip", "addExpectedFailure"):
            # One skipped subtest doesn't skip its test.
            if case is self.running:
                self.verdict = "skipped"
        elif outcome == "addUnexpectedSuccess":
            self.verdict = "failed"
            self.failure = Failure("It was expected to fail")
        elif isinstance(detail, tuple):
            self.verdict = "failed"
            self.failure = _describe(detail[1])

    def follow_fixtures(self) -> None:
        """A suite calls these four around every test, and they act only where the class or the module changes."""
        suite: Any = unittest.TestSuite
        set_up_class = suite._handleClassSetUp
        tear_down_class = suite._tearDownPreviousClass
        set_up_module = suite._handleModuleFixture
        tear_down_module = suite._handleModuleTearDown

        def on_class_start(own: Any, case: Any, result: Any) -> None:
            if result is not self.result or type(case) is _previous(result):
                return set_up_class(own, case, result)  # type: ignore[no-any-return]
            with self.fixture(class_id(type(case)), "setUpClass", type(case)):
                set_up_class(own, case, result)

        def on_class_end(own: Any, case: Any, result: Any) -> None:
            previous = _previous(result)
            if result is not self.result or previous is None or type(case) is previous:
                return tear_down_class(own, case, result)  # type: ignore[no-any-return]
            with self.fixture(class_id(previous), "tearDownClass", previous):
                tear_down_class(own, case, result)

        def on_module_start(own: Any, case: Any, result: Any) -> None:
            module = type(case).__module__
            if result is not self.result or module == getattr(_previous(result), "__module__", None):
                return set_up_module(own, case, result)  # type: ignore[no-any-return]
            with self.fixture(module_id(module), "setUpModule", type(case)):
                set_up_module(own, case, result)

        def on_module_end(own: Any, result: Any) -> None:
            previous = _previous(result)
            if result is not self.result or previous is None:
                return tear_down_module(own, result)  # type: ignore[no-any-return]
            with self.fixture(module_id(previous.__module__), "tearDownModule", previous):
                tear_down_module(own, result)

        suite._handleClassSetUp = on_class_start
        suite._tearDownPreviousClass = on_class_end
        suite._handleModuleFixture = on_module_start
        suite._handleModuleTearDown = on_module_end

    @contextmanager
    def fixture(self, owner_id: str, method: str, owner: type) -> Iterator[None]:
        """A set-up has the id of its class or module. So the driver can tell which tests it has kept from running."""
        reporter = self.session.reporter
        is_set_up = method.startswith("setUp")
        locator = {"file": module_id(owner.__module__), "inside": f"{owner_id}::"}
        uses = self.set_ups_of(owner)
        group = reporter.open_group(owner_id if is_set_up else f"{owner_id}::{method}", locator)
        reporter.tell(*[("uses", used) for used in uses])
        if is_set_up:
            self.set_ups[owner_id] = group
        self.verdict = "passed"
        self.failure = None
        try:
            yield
        except BaseException as error:
            self.failure = describe(error)
            raise
        finally:
            if self.failure:
                self.failure.message = f"Error at {method}: {self.failure.message}"
            reporter.close_group(self.failure)
            self.verdict = "passed"
            self.failure = None


def module_id(name: str) -> str:
    return files.relative(getattr(sys.modules.get(name), "__file__", None) or name)


def class_id(owner: type) -> str:
    return f"{module_id(owner.__module__)}::{owner.__qualname__}"


def _previous(result: Any) -> type | None:
    return getattr(result, "_previousTestClass", None)


def _describe(error: BaseException) -> Failure:
    """The error of a module that could not be imported holds the first one only as text."""
    if type(error) is not ImportError or not str(error).startswith("Failed to import test module"):
        return describe(error)
    places = re.findall(r'File "(.+)", line (\d+)(?:, in (.+))?', str(error))
    frames = [Frame(files.relative(path), int(line), function) for path, line, function in reversed(places)]
    frames = [frame for frame in frames if "faultloc_probe" not in frame.file and not frame.file.startswith("<")]
    return Failure(str(error).strip().rpartition("\n")[2], frames)
