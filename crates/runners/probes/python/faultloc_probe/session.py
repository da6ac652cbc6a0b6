"""The one run of tests that a process reports. The first framework that starts one has it."""

from __future__ import annotations

import faulthandler
import os
import resource
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from time import perf_counter
from types import FunctionType, ModuleType
from typing import Any, NoReturn

from . import files, loading, process, selection
from .failures import Failure
from .job import Job
from .meters import Coverage, Meter, as_hits
from .reporter import Reporter
from .selection import Catalog, Test

#: The session of this process, once a framework has begun it.
current: Session | None = None


def begin(start_up: str, is_worker: bool = False) -> Session | None:
    """Gives nothing if there is one already: tests that a test runs are part of that test.

    It opens a group named `start_up`, for all that the framework does before it collects tests.
    """
    global current
    if current:
        return None
    current = Session(start_up, is_worker)
    return current


class Session:
    def __init__(self, start_up: str, is_worker: bool) -> None:
        self.job = Job(process.JOB)
        if self.job.server and start_up in self.job.skip:
            raise SystemExit("The survey did not get past the start-up either")
        self.is_worker = is_worker
        self.started = perf_counter()
        self.catalog = Catalog()
        self.start_up = start_up
        #: The groups in which the project's code ran as tests were loaded, by their names.
        self.loaded: dict[str, int] = {}
        #: For a server: how a fork loads each group of tests once more, by the group's name.
        self.reloads: dict[str, Callable[[], object]] = {}
        self.turned_off: list[str] = []
        self.leaking: list[str] = []
        self.threads = 0
        self.is_importing = False
        meter = Coverage() if self.job.mode == "cover" else Meter()
        self.reporter = Reporter(self.job.folder, meter, keeps_stacks=not self.job.server)
        self._introduce()
        os.environ["FAULTLOC_OWNER"] = str(os.getpid())
        self._note_exits()
        if self.job.mode == "cover":
            loading.around_import = self._importing
            _bound_memory()
        self.reporter.open_group(start_up, {"file": start_up, "is_final": True})

    def _introduce(self) -> None:
        if self.is_worker:
            self.reporter.say(("process", os.getpid(), "worker", os.getppid()), ("parallel",))
            return
        variables = [f"{name}={value}" for name, value in process.VARIABLES.items() if name != "FAULTLOC_JOB"]
        self.reporter.say(
            ("process", os.getpid(), "runner"),
            ("launch", process.FOLDER, *process.words()),
            ("variables", *variables),
        )

    def _note_exits(self) -> None:
        """`os._exit` is no signal, so `faulthandler` would not see where it was called."""
        usual = os._exit

        def _exit(status: int) -> NoReturn:
            reporter = self.reporter
            if reporter.open and reporter.stacks is not None and reporter.writer.process == os.getpid():
                with suppress(OSError, RuntimeError):
                    faulthandler.dump_traceback(reporter.stacks)
            usual(status)

        os._exit = _exit

    @contextmanager
    def _importing(self) -> Iterator[None]:
        """A module's top level runs once, so it is not credited to whoever happens to import it first."""
        from . import recorder

        if self.is_importing:
            yield
            return
        before = recorder.take()
        self.is_importing = True
        try:
            yield
            # After an error the hits stay, for whatever asked for the import.
            self.reporter.writer.write([("load", event) for event in as_hits(recorder.take())])
        finally:
            self.is_importing = False
            recorder.put_back(before)

    def pause_in(self, owner: object, name: str) -> None:
        """Measures nothing inside a function of the framework's that only describes a failure."""
        usual = getattr(owner, name)

        def paused(*arguments: Any, **named: Any) -> Any:
            with self.reporter.meter.paused():
                return usual(*arguments, **named)

        setattr(owner, name, paused)

    def pause_in_assertions(self) -> None:
        """Those of unittest, which every framework runs."""
        import unittest.case
        import unittest.util

        self.pause_in(unittest.case, "safe_repr")
        self.pause_in(unittest.util, "safe_repr")

    def is_starting_up(self) -> bool:
        return [scope.name for scope in self.reporter.open] == [self.start_up]

    def close_loading(self, failure: Failure | None = None) -> None:
        """Closes a group in which tests were loaded, or the start-up."""
        scope = self.reporter.open[-1]
        measured = self.reporter.close_group(failure)
        if measured and not failure and self.job.mode == "cover":
            self.loaded[scope.name] = scope.number
            self.reporter.writer.write([("load", event) for event in measured])

    def choose(self, suite: list[Test]) -> list[Test]:
        """The tests to run, of those that the user's command would."""
        chosen = selection.choose(self.job, self.catalog, suite)
        self.note_start_up()
        self.reporter.say(("expect", len(chosen)))
        return [test for test in chosen if not selection.is_done(self.job, test)]

    def note_start_up(self) -> None:
        self.note("start-up", f"{perf_counter() - self.started:.3f}")

    def note(self, key: str, value: str) -> None:
        """Adds to the record of this process's launch. A worker has none, since it shares its runner's."""
        if not self.is_worker:
            self.reporter.say(("detail", key, value))

    def open_test(self, test: Test, uses: list[int]) -> None:
        if self.start_up in self.loaded:
            uses = [*uses, self.loaded[self.start_up]]
        self.threads = threading.active_count()
        self.reporter.open_test(test, uses)

    def close_test(self, verdict: str, failure: Failure | None) -> None:
        if threading.active_count() > self.threads:
            self.leaking.append(self.reporter.open[-1].name)
        self.reporter.close_test(verdict, failure)

    def warn_of_overrides(self) -> None:
        if self.turned_off and self.job.extent != "repeat":
            options = ", ".join(sorted(set(self.turned_off)))
            self.reporter.say(("warning", "options-overridden", f"turned off for this run: {options}"))

    def warn_of_coverage(self) -> None:
        """Once the tests are over."""
        if self.leaking and self.job.mode == "cover":
            others = f" and {len(self.leaking) - 1} more" if self.leaking[1:] else ""
            text = f"{self.leaking[0]}{others} left a thread running; what it executes counts for later tests"
            self.reporter.say(("warning", "thread-outlives-test", text))
        if files.stale:
            text = f"the tests import {files.stale[0]}, which differs from the project's file"
            self.reporter.say(("warning", "stale-install", f"{text}; install the project again"))


def reads_loaded_data(function: object, owner: type | None) -> bool:
    """Whether a test's function names a value that its module or its class worked out as it was loaded."""
    function = getattr(function, "__func__", function)
    while type(function) is FunctionType and "__wrapped__" in vars(function):
        function = vars(function)["__wrapped__"]
    if type(function) is not FunctionType:
        return False
    scopes: list[Any] = [function.__globals__, *(map(vars, owner.__mro__[:1]) if owner else ())]
    for name in function.__code__.co_names:
        for scope in scopes:
            kind = type(scope.get(name))
            if not issubclass(kind, (type(None), FunctionType, ModuleType, type)):
                return True
    return False


def _bound_memory() -> None:
    """A test that allocates without end must not take the machine with it. macOS refuses such a limit."""
    with suppress(OSError, ValueError):
        if resource.getrlimit(resource.RLIMIT_DATA) == (resource.RLIM_INFINITY,) * 2:
            memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") * 3 // 4
            resource.setrlimit(resource.RLIMIT_DATA, (memory, resource.RLIM_INFINITY))
