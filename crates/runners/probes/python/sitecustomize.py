"""Starts the probe in every Python process of a job, then loads the module that this one hides."""

import atexit
import importlib.machinery
import os
import sys


def _load_hidden() -> None:
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != here])
    if spec is not None and spec.loader is not None:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module = module_from_spec(spec)
        spec.loader.exec_module(module)


def _refuse_if_tests_ran(job: str) -> None:
    if "unittest" in sys.modules:
        with open(os.path.join(job, "events"), "a") as events:
            events.write("old\t0\tunsupported\tthe tests run on a Python that is too old: 3.9 or later is needed\n")


if "FAULTLOC_JOB" in os.environ and "FAULTLOC_SITES" in os.environ:
    if sys.version_info >= (3, 9):  # noqa: UP036
        from faultloc_probe import start

        start()
    elif "FAULTLOC_OWNER" not in os.environ:
        # A test may start any interpreter, but the tests themselves need the probe.
        atexit.register(_refuse_if_tests_ran, os.environ["FAULTLOC_JOB"])
_load_hidden()
