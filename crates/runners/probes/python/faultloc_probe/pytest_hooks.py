"""Adds our plug-in to pytest as that starts, however it is started."""

from __future__ import annotations

from typing import Any

from . import process
from .protocol import Writer

_OLDEST = 7


def attach(config_module: Any) -> None:
    usual = config_module.get_config

    def get_config(*arguments: Any, **named: Any) -> Any:
        import pytest

        config = usual(*arguments, **named)
        major = pytest.__version__.partition(".")[0]
        # A checkout of pytest without its tags calls itself 0.1.
        if major.isdigit() and 0 < int(major) < _OLDEST:
            text = f"pytest {_OLDEST}.0 or later is needed, and this is {pytest.__version__}"
            Writer(process.JOB).write([(0, ("unsupported", text))])
            raise SystemExit(text)
        from .pytest_plugin import Starter

        config.pluginmanager.register(Starter(), "faultloc")
        return config

    config_module.get_config = get_config
