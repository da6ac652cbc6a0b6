"""Attaches to Django's `test` command, which builds on unittest but first loads the project and makes its databases."""

from __future__ import annotations

from typing import Any

from .unittest_hooks import starting


def attach(module: Any) -> None:
    if module.__name__ == "django.core.management":
        _begin_with_command(module.ManagementUtility)
    else:
        _lift_limit_for_databases(module.DiscoverRunner)


def _begin_with_command(utility: Any) -> None:
    usual = utility.execute

    def execute(self: Any) -> Any:
        return starting(usual)(self) if self.argv[1:2] == ["test"] else usual(self)

    utility.execute = execute


def _lift_limit_for_databases(runner: Any) -> None:
    """Migrations may take far longer than any test."""
    usual = runner.setup_databases

    def setup_databases(self: Any, **named: Any) -> Any:
        from .session import current

        if current is None or not current.is_starting_up():
            return usual(self, **named)
        current.reporter.tell(("pause",))
        try:
            return usual(self, **named)
        finally:
            current.reporter.tell(("resume",))

    runner.setup_databases = setup_databases
