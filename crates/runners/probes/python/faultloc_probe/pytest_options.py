"""Turns off the options of pytest and its plug-ins that would leave tests out or compete with us.

None of this may turn a red command green, or a green one red.
"""

from __future__ import annotations

import os
from typing import Any

import pytest

from .session import Session

#: The option, the value that we need, and what its own value does.
_ALWAYS: tuple[tuple[str, Any, str], ...] = (
    ("maxfail", 0, "stopping at the first failures"),
    ("stepwise", False, "stepwise runs"),
    ("usepdb", False, "the debugger"),
    ("trace", False, "the debugger"),
    ("looponfail", False, "looping on failures"),
)


def before_conftests(session: Session, config: pytest.Config, args: list[str]) -> None:
    """pytest-cov starts this early. It stays on where the user's whole command runs without probes."""
    known = config.known_args_namespace
    is_plain = session.job.mode == "verdicts" and session.job.extent == "whole"
    if is_plain or not getattr(known, "cov_source", None) or getattr(known, "no_cov", True):
        return
    known.no_cov = True
    args.append("--no-cov")
    session.turned_off.append("pytest-cov")
    if _has_threshold(known):
        session.note("hides-checks", "the threshold of coverage")


def _has_threshold(known: Any) -> bool:
    if known.cov_fail_under is not None:
        return bool(known.cov_fail_under)
    try:
        coverage = __import__("coverage")
        return bool(coverage.Coverage(config_file=known.cov_config).get_option("report:fail_under"))
    except Exception:  # noqa: BLE001 - whatever is wrong with its settings, the plain command will show.
        return True


def apply(session: Session, config: pytest.Config) -> None:
    options = vars(config.option)
    for name, value, effect in _ALWAYS:
        if options.get(name):
            options[name] = value
            session.turned_off.append(effect)
    options["continue_on_collection_errors"] = True
    _stop_shuffling(session, options)
    if session.job.extent != "whole":
        # A few tests are done before the workers of pytest-xdist have started.
        options.update(numprocesses=0, dist="no", tx=[])
    if session.job.extent == "repeat":
        _prepare_repeat(config)
    if session.job.server:
        _remove_reruns(config)


def _stop_shuffling(session: Session, options: dict[str, Any]) -> None:
    """An order that the user's own seed gives is kept, since their failure may need it."""
    if options.get("randomly_seed") == "default":
        options["randomly_seed"] = 0
        if options.get("randomly_reorganize"):
            options["randomly_reorganize"] = False
            session.turned_off.append("shuffling")
    if options.get("random_order_enabled") and str(options.get("random_order_seed")).startswith("default:"):
        options["random_order_enabled"] = False
        session.turned_off.append("shuffling")


def _prepare_repeat(config: pytest.Config) -> None:
    """No reports are wanted, and the survey has changed which tests failed last."""
    vars(config.option).update(lf=False, cacheclear=False, xmlpath=None, log_file=os.devnull)
    pytest.Item._repr_failure_py = lambda *_, **__: ""  # type: ignore[method-assign,assignment]


def drop_filters(config: pytest.Config) -> None:
    """They would leave out the tests that a version has added."""
    config.option.keyword = config.option.markexpr = ""
    config.args[:] = [argument.partition("::")[0] for argument in config.args]


def _remove_reruns(config: pytest.Config) -> None:
    """Retries only cost a mutant time. Beside pytest-xdist, pytest-rerunfailures also starts a thread and a server."""
    plugin = config.pluginmanager.get_plugin("rerunfailures")
    if plugin is not None:
        config.pluginmanager.unregister(plugin)
        config.addinivalue_line("markers", "flaky")
        pytest.Item.execution_count = 1  # type: ignore[attr-defined]
