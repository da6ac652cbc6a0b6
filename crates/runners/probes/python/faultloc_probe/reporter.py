"""Reports a process's tests and groups, whichever framework runs them."""

from __future__ import annotations

import faulthandler
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from time import perf_counter
from typing import Any, NamedTuple

from .failures import Failure
from .meters import Meter
from .protocol import Event, Writer
from .selection import Test


class Scope(NamedTuple):
    """A test or a group that is open."""

    number: int
    name: str
    started: float


class Reporter:
    def __init__(self, folder: str, meter: Meter, keeps_stacks: bool) -> None:
        self.writer = Writer(folder)
        self.meter = meter
        self.open: list[Scope] = []
        self.opened = 0
        #: The groups that have failed, by their names.
        self.failures: dict[str, Failure] = {}
        #: The back end reads this file for the frames of a crash or a hang.
        self.stacks: int | None = None
        if keeps_stacks:
            path = os.path.join(folder, f"stack-{os.getpid()}")
            self.stacks = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)

    def say(self, *events: Event) -> None:
        """Says something of the process."""
        self.writer.write([(0, event) for event in events])

    def tell(self, *events: Event) -> None:
        """Says something of the innermost scope."""
        if self.open:
            self.writer.write([(self.open[-1].number, event) for event in events])

    def open_group(self, name: str, locator: dict[str, Any]) -> int:
        number = self._open("group", name, locator, ())
        self.meter.start(None)
        return number

    def open_test(self, test: Test, uses: Iterable[int] = ()) -> None:
        """`uses` has the groups that it is credited with."""
        self._open("test", test.id, test.locator(), uses)
        self.meter.start(test.id)

    def close_test(self, verdict: str, failure: Failure | None) -> None:
        scope = self.open.pop()
        seconds = perf_counter() - scope.started
        events = self.meter.finish() + self.meter.take()
        if failure and verdict not in ("passed", "skipped"):
            events += [*failure.events(), ("progress", failure.line_in_test(scope.name))]
        events.append(("end", verdict, f"{seconds:.6f}"))
        self.writer.write([(scope.number, event) for event in events])

    def close_group(self, failure: Failure | None = None) -> list[Event]:
        """Gives what the project's code did in it."""
        scope = self.open.pop()
        measured = self.meter.take()
        ending: list[Event] = [("end", "passed")]
        if failure:
            self.failures[scope.name] = failure
            ending = [*failure.events(), *self.meter.finish(), ("end", "failed")]
        self.writer.write([(scope.number, event) for event in measured + ending])
        return measured

    @contextmanager
    def sharing(self, name: str) -> Iterator[int]:
        """Surrounds a part of one test that others will use too, and gives the number of its group.

        The group is reported afterwards, so that a hang or a crash in it is the test's.
        """
        self.tell(*self.meter.take())
        self.opened += 1
        number = self.opened
        try:
            yield number
        finally:
            events = [("group", 0, name), *self.meter.take(), ("end", "passed")]
            lines: list[tuple[object, Event]] = [(number, event) for event in events]
            lines += [(scope.number, ("uses", number)) for scope in self.open[-1:]]
            self.writer.write(lines)

    def _open(self, kind: str, name: str, locator: dict[str, Any], uses: Iterable[int]) -> int:
        parent = self.open[-1].number if self.open else 0
        lines: list[tuple[object, Event]] = [(parent or "load", event) for event in self.meter.take()]
        self.opened += 1
        lines.append((self.opened, (kind, parent, name, _dumps(locator))))
        lines += [(self.opened, ("uses", group)) for group in uses]
        self.writer.write(lines)
        self.open.append(Scope(self.opened, name, perf_counter()))
        if self.stacks is not None:
            # pytest and Django point it at standard error, where the stacks of several processes would mix.
            faulthandler.enable(self.stacks)
        return self.opened


_dumps = json.JSONEncoder(separators=(",", ":")).encode
