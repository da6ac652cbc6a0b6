"""The pytest plug-in, which chooses the tests and reports them.

PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import os
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import pytest
from _pytest.assertion.rewrite import AssertionRewritingHook
from _pytest.runner import collect_one_node

from . import files, process, pytest_options, selection
from .failures import describe
from .pytest_verdicts import Verdicts
from .selection import Test
from .session import Session, begin, reads_loaded_data

Hook = Generator[None, Any, None]

#: The names of the groups that stand for all that pytest does before it collects tests, and after it has run them.
_START_UP = "conftest.py"
_FINISH = "pytest_sessionfinish"
#: pytest-xdist sets it in its workers.
_XDIST_RUN = "PYTEST_XDIST_TESTRUNUID"


class Starter:
    """Begins the session, just before the project's first code is loaded."""

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: pytest.Config, args: list[str]) -> Hook:
        is_worker = os.environ.get(_XDIST_RUN) != process.VARIABLES.get(_XDIST_RUN)
        session = begin(_START_UP, is_worker)
        if session is None:
            yield
            return
        plugin = Plugin(session, early_config)
        early_config.pluginmanager.register(plugin)
        early_config.pluginmanager.register(plugin.verdicts)
        pytest_options.before_conftests(session, early_config, args)
        outcome = yield
        if outcome.excinfo:
            plugin.end_start_up(outcome.excinfo[1])


class Plugin:
    def __init__(self, session: Session, config: pytest.Config) -> None:
        self.session = session
        self.config = config
        self.verdicts = Verdicts(session)
        self.tests: dict[pytest.Item, Test] = {}
        #: The group of each shared fixture's latest set-up.
        self.fixtures: dict[object, int] = {}

    def end_start_up(self, error: BaseException | None = None) -> None:
        if not self.session.is_starting_up():
            return
        # pytest prints its own complaints of the command line, and they are no failure of the project's code.
        if error is None or isinstance(error, (pytest.UsageError, pytest.exit.Exception, SystemExit)):
            self.session.close_loading()
            return
        with self.session.reporter.meter.paused():
            failure = describe(error)
        self.session.close_loading(failure)
        if self.session.job.server:
            self.serve()

    def serve(self) -> NoReturn:
        from .server import serve

        serve(self.session, self)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Hook:
        job = self.session.job
        pytest_options.apply(self.session, config)
        if hasattr(config, "workerinput"):
            # All workers must collect the same tests, so one that replaces another must not skip what hung there.
            initial = config.workerinput["faultloc_skip"]
            job.skip = {name for name in job.skip if "::" not in name}.union(initial)
        else:
            self.session.warn_of_overrides()
        if job.extent == "repeat" and not job.server:
            pytest_options.drop_filters(config)
        config.args[:] = [argument for argument in config.args if self.is_wanted(argument)] or config.args
        outcome = yield
        self.end_start_up(outcome.excinfo and outcome.excinfo[1])

    def is_wanted(self, argument: str) -> bool:
        """pytest collects the files that its arguments name without asking whether to ignore them."""
        path = self.config.invocation_params.dir / argument.partition("::")[0]
        if "::" in argument and os.path.relpath(path, self.config.rootpath) in self.session.job.skip:
            return False
        return not path.exists() or selection.is_collected(self.session.job, _name_of(path), str(path))

    def pytest_internalerror(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self.end_start_up(excinfo.value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionstart(self) -> None:
        if self.session.job.extent == "repeat" and hasattr(self.config, "cache"):
            self.config.cache._cachedir = Path(self.session.job.folder, "cache")

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Its workers are no children of a test."""
        os.environ.pop("FAULTLOC_OWNER", None)
        self.session.reporter.say(("parallel",))

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        node.workerinput["faultloc_skip"] = list(self.session.job.skip)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self) -> None:
        self.session.note_start_up()

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection(self) -> Hook:
        self.end_start_up()
        yield

    @pytest.hookimpl(tryfirst=True)
    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """None leaves it to pytest."""
        job = self.session.job
        if not job.files and job.extent != "search":
            return None
        return None if selection.is_collected(job, _name_of(collection_path), str(collection_path)) else True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Hook:
        session = self.session
        name = collector.nodeid or "collection"
        session.reloads[name] = lambda: self.collect_again(collector)
        if name in session.job.skip:
            collector.collect = list  # type: ignore[method-assign]
            yield
            return
        session.reporter.open_group(name, {"file": _name_of(collector.path)})
        outcome = yield
        error = outcome.excinfo[1] if outcome.excinfo else _error_in(outcome.get_result())
        with session.reporter.meter.paused():
            failure = describe(error) if error else None
        session.close_loading(failure)

    def collect_again(self, collector: pytest.Collector) -> None:
        vars(collector).pop("collect", None)
        collect_one_node(collector)

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> Hook:
        # In the order of collection, and with the deselected ones, so that each has the same index in every job.
        collected = list(items)
        yield
        self.add(collected + items)
        chosen = self.session.choose([self.tests[item] for item in items])
        items[:] = [test.item for test in chosen]

    def add(self, items: list[pytest.Item]) -> None:
        names = {path: _name_of(path) for path in {item.path for item in items}}
        for item in items:
            if item not in self.tests:
                self.tests[item] = self.session.catalog.add(item.nodeid, names[item.path], item)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self) -> None:
        if self.session.job.server:
            self.serve()

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Hook:
        if fixturedef.scope == "function":
            yield
            return
        with self.session.reporter.sharing(f"fixture {fixturedef.argname}") as group:
            self.fixtures[fixturedef] = group
            yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item) -> Hook:
        if item not in self.tests:
            self.add([item])
        self.verdicts.reset()
        self.session.open_test(self.tests[item], self.loaded_for(item))
        outcome = yield
        if outcome.excinfo:
            # `pytest.exit` and a `KeyboardInterrupt` end the session from inside a test.
            self.session.close_test("crashed", describe(outcome.excinfo[1]))
        else:
            self.session.close_test(self.verdicts.verdict, self.verdicts.failure)

    def loaded_for(self, item: pytest.Item) -> list[int]:
        """The group of the test's file, if the test names a value that was worked out as that was loaded.

        Parameters do not count. The file's group has those of all its tests, and no mutant in a fork can reach them.
        """
        file = item.nodeid.partition("::")[0]
        group = self.session.loaded.get(file)
        if group is None:
            return []
        definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values()
        # pytest's own fixtures, and those of other files, know nothing of this one.
        fixtures = [found[-1].func for found in definitions if found and found[-1].baseid.startswith(file)]
        functions = [getattr(item, "function", None), *fixtures]
        owner = getattr(item, "cls", None)
        return [group] if any(reads_loaded_data(function, owner) for function in functions) else []

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Hook:
        """Credits the shared fixtures after set-up, so that a crash keeps them, and again for those asked for later."""
        if self.fixtures and call.when != "teardown":
            definitions = list(getattr(getattr(item, "_request", None), "_fixture_defs", {}).values())
            for found in getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {}).values():
                definitions += found[-1:]
            groups = {self.fixtures[definition] for definition in definitions if definition in self.fixtures}
            self.session.reporter.tell(*[("uses", group) for group in sorted(groups, reverse=True)])
        yield

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_sessionfinish(self) -> Hook:
        self.end_start_up()
        self.session.warn_of_coverage()
        self.session.reporter.open_group(_FINISH, {"file": _START_UP, "is_final": True})
        yield
        self.session.reporter.close_group()

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        self.session.reporter.say(("done",))

    def run(self, tests: list[Test]) -> None:
        """For a fork of a server."""
        for test, following in zip(tests, [*(test.item for test in tests[1:]), None]):
            self.config.hook.pytest_runtest_protocol(item=test.item, nextitem=following)
            if self.session.job.stops_at_failure and self.verdicts.verdict == "failed":
                self.tear_down(test)
                return

    def tear_down(self, test: Test) -> None:
        """For when the test that was to follow will not run. It has that test's limits."""
        reporter = self.session.reporter
        reporter.open_group(_FINISH, {})
        reporter.meter.start(test.id)
        with suppress(BaseException):
            test.item.session._setupstate.teardown_exact(None)
        reporter.close_group()

    def use_folder(self, folder: str) -> None:
        factory = getattr(self.config, "_tmp_path_factory", None)
        if factory:
            factory._given_basetemp = Path(folder, "pytest")
            factory._basetemp = None


def _name_of(path: Path) -> str:
    return files.relative(str(path))


def _error_in(report: Any) -> BaseException | None:
    call = getattr(report, "call", None)
    return call.excinfo.value if report.failed and call and call.excinfo else None


def _keep_measured_files_from_pytest() -> None:
    """pytest loads some modules by itself, plug-ins among them. Measured ones must come through the usual loader."""
    usual = AssertionRewritingHook._should_rewrite

    def should_rewrite(self: AssertionRewritingHook, name: str, fn: str, state: Any) -> bool:
        return not files.measured(fn) and usual(self, name, fn, state)

    AssertionRewritingHook._should_rewrite = should_rewrite  # type: ignore[method-assign]


_keep_measured_files_from_pytest()
