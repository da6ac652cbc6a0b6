"""Attaches to unittest, whether it is started as a command or by a script that has loaded its own tests.

Little is changed until then, since pytest and many tests import unittest too.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

#: The name of the group that stands for all that is done before the first test runs.
_START_UP = "start-up"


def attach(unittest: Any) -> None:
    unittest.TestProgram.__init__ = starting(unittest.TestProgram.__init__)
    unittest.TextTestRunner.run = starting(unittest.TextTestRunner.run)


def starting(usual: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a function begin the session, unless there is one."""

    @functools.wraps(usual)
    def start(*arguments: Any, **named: Any) -> Any:
        from .session import begin

        session = begin(_START_UP)
        if session is None:
            return usual(*arguments, **named)
        from .unittest_runner import Runner

        with Runner(session).attached():
            return usual(*arguments, **named)

    return start
