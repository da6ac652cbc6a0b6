"""Chooses and reports the tests of unittest, and of the frameworks that build on it."""

from __future__ import annotations

import os
import unittest
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

from . import files, selection
from .failures import describe
from .selection import Test
from .session import Session, reads_loaded_data
from .unittest_verdicts import Verdicts, class_id, module_id

#: unittest stands a test of this name in for a module that it cannot import.
_FAILED_IMPORT = "unittest.loader._FailedTest."


class Runner:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.verdicts = Verdicts(session, self.open_test)
        #: The tests that have been collected, by the identity of their cases.
        self.tests: dict[int, Test] = {}
        #: The file and the group that each case was loaded from, by its identity.
        self.origins: dict[int, tuple[str, str]] = {}
        self.has_reported_error = False

    @contextmanager
    def attached(self) -> Iterator[None]:
        """Surrounds the framework's whole command."""
        loader: Any = unittest.TestLoader
        suite_class: Any = unittest.BaseTestSuite
        usual_find = loader._find_test_path
        usual_load = loader.loadTestsFromName
        usual_call = suite_class.__call__

        def find(own: Any, path: str, pattern: str, *others: Any, **named: Any) -> Any:
            is_package = os.path.isfile(os.path.join(path, "__init__.py"))
            if not (is_package or own._match_path(os.path.basename(path), path, pattern)):
                return usual_find(own, path, pattern, *others, **named)
            file = files.relative(path)
            if not selection.is_collected(self.session.job, file, path):
                return None, False
            found = self.load(file, file, lambda: usual_find(own, path, pattern, *others, **named))
            return found or (None, False)

        def load(own: Any, name: str, module: Any = None) -> Any:
            found = self.load(name, "", lambda: (usual_load(own, name, module),))
            return found[0] if found else unittest.TestSuite()

        def call(suite: Any, result: Any) -> Any:
            """Every runner comes here, also one that does not build on `TextTestRunner`."""
            if not self.session.is_starting_up():
                return usual_call(suite, result)
            # What a test loads or runs is part of that test.
            loader._find_test_path = usual_find
            loader.loadTestsFromName = usual_load
            suite_class.__call__ = usual_call
            return self.run_command(suite, result)

        loader._find_test_path = find
        loader.loadTestsFromName = load
        suite_class.__call__ = call
        self.session.pause_in_assertions()
        try:
            yield
        except Exception as error:
            self.end_start_up(error)
            raise
        finally:
            self.end_start_up(None)
            self.session.reporter.say(("done",))

    def end_start_up(self, error: Exception | None) -> None:
        if self.session.is_starting_up():
            has_failed = error is not None and not self.has_reported_error
            self.session.close_loading(describe(error) if error and has_failed else None)
            if error and self.session.job.server:
                self.serve()

    def serve(self) -> NoReturn:
        from .server import serve

        serve(self.session, self)

    def load(self, name: str, file: str, loading: Callable[[], tuple[Any, ...]]) -> tuple[Any, ...] | None:
        """Loads tests in a group of their own. What `loading` gives starts with their suite, if there are any."""
        session = self.session
        session.reloads[name] = lambda: self.load(name, file, loading)
        if name in session.job.skip:
            return None
        session.reporter.open_group(name, {"file": file})
        try:
            found = loading()
        except Exception as error:
            session.close_loading(None if self.has_reported_error else describe(error))
            if session.job.extent == "repeat":
                return None
            self.has_reported_error = True
            raise
        session.close_loading()
        for case in _cases(found[0] or []):
            self.origins.setdefault(id(case), (file, name))
        return found

    def add(self, case: Any) -> Test:
        """Gives it an id like pytest's, which starts with its file."""
        if type(case).__module__.startswith(("unittest", "doctest")):
            id_ = case.id()
            file = ""
        else:
            id_ = f"{class_id(type(case))}::{case._testMethodName}"
            file = module_id(type(case).__module__)
        # A class that one module imports from another runs as a part of the first.
        file = self.origins.get(id(case), ("", ""))[0] or file
        test = self.tests[id(case)] = self.session.catalog.add(id_, file, case)
        return test

    def run_command(self, suite: Any, result: Any) -> Any:
        session = self.session
        self.end_start_up(None)
        collected = [self.add(case) for case in _cases(suite)]
        self.verdicts.follow_fixtures()
        if session.job.server:
            self.serve()
        if getattr(result, "failfast", False):
            result.failfast = False
            session.turned_off.append("stopping at the first failures")
        is_parallel = hasattr(suite, "subsuites")
        if is_parallel:
            session.turned_off.append("Django's parallel processes")
        session.warn_of_overrides()
        chosen = [test for test in session.choose(collected) if not self.verdicts.has_failed_set_up(test.item)]
        if session.job.extent == "repeat":
            chosen += self.compare_imports(collected, chosen)
        if is_parallel or chosen != collected:
            suite = unittest.TestSuite([test.item for test in chosen])
        self.verdicts.follow(result)
        suite(result)
        session.warn_of_coverage()
        return result

    def compare_imports(self, collected: list[Test], chosen: list[Test]) -> list[Test]:
        """Passes the wanted failures to import that are gone in this version, and gives those that are new."""
        for wanted in self.session.job.only:
            if wanted.id.startswith(_FAILED_IMPORT) and wanted.id not in self.session.catalog.by_id:
                self.session.open_test(Test(wanted.id, "", None), [])
                self.session.close_test("passed", None)
        failed = [test for test in collected if test.id.startswith(_FAILED_IMPORT)]
        return [test for test in failed if test not in chosen and test.id not in self.session.job.skip]

    def open_test(self, case: Any, fixtures: list[int]) -> None:
        test = self.tests.get(id(case)) or self.add(case)
        group = self.session.loaded.get(self.origins.get(id(case), ("", ""))[1])
        if group is not None:
            method = getattr(type(case), case._testMethodName, None)
            functions = (method, getattr(type(case), "setUp", None))
            if test.id.startswith(_FAILED_IMPORT) or any(reads_loaded_data(one, type(case)) for one in functions):
                fixtures = [*fixtures, group]
        self.session.open_test(test, fixtures)

    def run(self, tests: list[Test]) -> None:
        """For a fork of a server."""
        result = unittest.TestResult()
        result.failfast = self.session.job.stops_at_failure
        self.compare_imports([], [])
        self.verdicts.follow(result)
        unittest.TestSuite([test.item for test in tests]).run(result)

    def use_folder(self, folder: str) -> None:
        """unittest keeps no files."""


def _cases(suite: Any) -> Iterator[Any]:
    if isinstance(suite, unittest.TestCase):
        yield suite
        return
    for member in getattr(suite, "subsuites", suite):
        yield from _cases(member)
