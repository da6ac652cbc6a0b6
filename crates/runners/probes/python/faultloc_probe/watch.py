"""The deep pass's probes: the order of statements, the outcomes of conditions, and values."""

from __future__ import annotations

import builtins
import sys
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from types import FrameType
from typing import Any

from . import files, values
from .protocol import Event

#: Only the last values of a trace keep their text, which can be long.
_TEXTS = 20_000


class Watch:
    """An event is a site's number, with a condition's outcome and evaluation or with a value's description."""

    def __init__(self, mode: str, flip: tuple[int, int] | None, plan: dict[str, Any]) -> None:
        self.mode = mode
        self.plan = plan
        self.flip = flip
        self.events: deque[Any] = deque(maxlen=plan["max_events"])
        self.reached = False
        self.steps: dict[str, dict[int, int] | None] = {}
        self.reset()
        vars(builtins).update(_faultloc_hits=self, _faultloc_condition=self.condition, _faultloc_value=self.value)

    def reset(self) -> None:
        """Each test counts from 0, with the set-up that comes before it."""
        self.counts: dict[int, int] = {}
        self.seen: set[object] = set()
        self.executed = 0

    def __setitem__(self, site: int, _: int) -> None:
        self.executed += 1
        if self.mode == "trace":
            self.events.append(site)

    def condition(self, site: int, test: object) -> bool:
        outcome = bool(test)
        evaluation = self.counts[site] = self.counts.get(site, -1) + 1
        if self.flip == (site, evaluation):
            self.reached, outcome = True, not outcome
        if self.mode == "trace" or (self.mode == "sample" and self.is_new((site, outcome))):
            self.events.append((site, outcome, evaluation))
        return outcome

    def value(self, site: int, value: Any) -> Any:
        if self.mode != "count":
            count = self.counts[site] = self.counts.get(site, 0) + 1
            is_new = self.mode == "trace" or self.is_new((site, values.shape(value)))
            if is_new or count <= self.plan["samples"]:
                self.events.append((site, *values.describe(value)))
        return value

    def is_new(self, key: object) -> bool:
        size = len(self.seen)
        self.seen.add(key)
        return len(self.seen) > size

    def take(self) -> list[Event]:
        """The events since the last call, as the protocol has them."""
        recorded = list(self.events)
        self.events.clear()
        texts_to_drop = sum(type(event) is tuple and len(event) == 5 for event in recorded) - _TEXTS
        events: list[Event] = [("reached",)] if self.reached else []
        self.reached = False
        for kind, alike in groupby(recorded, type):
            if kind is int:
                events.append(("hit", *alike))
                continue
            for event in alike:
                if len(event) == 3:
                    site, outcome, evaluation = event
                    events.append(("condition", site, int(outcome), evaluation))
                    continue
                site, value_kind, text, number, length = event
                texts_to_drop -= 1
                shown = () if text is None or texts_to_drop >= 0 else (text,)
                events.append(("value", site, value_kind, number, length, *shown))
        return events

    @contextmanager
    def paused(self) -> Iterator[None]:
        mode, self.mode = self.mode, "count"
        try:
            yield
        finally:
            self.mode = mode

    def follow_steps(self) -> None:
        """pytest has compiled the tests' own code, so that is traced instead."""

        def on_call(frame: FrameType, _event: str, _argument: object) -> Any:
            path = frame.f_code.co_filename
            if path not in self.steps:
                self.steps[path] = dict(self.plan["steps"].get(files.relative(path), ())) or None
            lines, last = self.steps[path], None
            if lines is None or frame.f_code.co_name.startswith("<"):
                return None

            def on_line(frame: FrameType, event: str, _argument: object) -> Any:
                nonlocal last
                # A statement of several lines comes back to its first one.
                site = lines.get(frame.f_lineno)
                if event == "line" and site is not None and site != last and self.mode == "trace":
                    self.events.append(site)
                    last = site
                return on_line

            return on_line

        sys.settrace(on_call)
