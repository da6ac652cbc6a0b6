"""Describes an error: its message, its frames and the values that were compared."""

from __future__ import annotations

import sys
import traceback
from typing import NamedTuple

from . import files, values
from .protocol import Event

_OUTER_FRAMES, _INNER_FRAMES = 30, 100


class Frame(NamedTuple):
    file: str
    line: int
    function: str


class Failure:
    def __init__(self, message: str | None, frames: list[Frame] | None = None) -> None:
        self.message = message or ""
        #: The innermost first.
        self.frames = frames or []
        self.compared: tuple[str | None, str | None] | None = None
        self.assertion: str | None = None
        self.call: str | None = None
        self.inputs: list[tuple[str, str]] = []

    def events(self) -> list[Event]:
        events: list[Event] = [("error", self.message)]
        events += [("frame", *frame) for frame in self.frames]
        events += [("input", *parameter) for parameter in self.inputs]
        if self.compared:
            events.append(("compared", *self.compared))
        if self.assertion:
            events.append(("assertion", self.assertion))
        if self.call:
            events.append(("call", self.call))
        return events

    def line_in_test(self, test_id: str) -> int:
        """The line at which the test's own function failed, or 0 if it did not run."""
        file, _, rest = test_id.partition("::")
        function = rest.partition("[")[0].rpartition("::")[2]
        own = (frame.line for frame in self.frames if frame.function == function and frame.file.endswith(file))
        return next(own, 0)


def unwrapped(error: BaseException) -> BaseException:
    """The error behind one of pytest's own, such as that of a failed import."""
    while type(error).__name__ in ("CollectError", "ConftestImportFailure") and error.__cause__:
        error = error.__cause__
    return error


def describe(error: BaseException, compared: tuple[str | None, str | None] | None = None) -> Failure:
    error = unwrapped(error)
    doctest = sys.modules.get("doctest")
    if type(error).__name__ == "MultipleDoctestFailures":
        error = vars(error)["failures"][0]
    if doctest and isinstance(error, doctest.UnexpectedException):
        failure = describe(error.exc_info[1])
        failure.assertion = error.example.source.strip()
        return failure
    if doctest and isinstance(error, doctest.DocTestFailure):
        got, want = values.text(error.got.strip()), values.text(error.example.want.strip())
        failure = Failure(f"Expected {want or 'nothing'}, got {got or 'nothing'}")
        failure.assertion = error.example.source.strip()
        failure.compared = (got, want)
        return failure

    walked = list(traceback.walk_tb(error.__traceback__))
    for frame, _ in walked:
        if frame.f_globals.get("__unittest") and {"first", "second"} <= frame.f_locals.keys():
            compared = values.text(frame.f_locals["first"]), values.text(frame.f_locals["second"])
    frames = _frames(error)
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    if cause:
        frames += [frame for frame in _frames(cause) if frame not in frames]
    failure = Failure(_message(error), frames)
    if compared is not None and None not in compared and isinstance(error, AssertionError):
        failure.compared = compared
    return failure


def _message(error: BaseException) -> str | None:
    try:
        detail = str(error)
    except Exception:  # noqa: BLE001 - the project's own `__str__` may fail in any way.
        detail = ""
    return values.text(f"{type(error).__name__}: {detail}" if detail else type(error).__name__)


def _frames(error: BaseException) -> list[Frame]:
    """Innermost first, without the machinery that called the test or loaded the module."""
    ours = ("_pytest.", "pluggy.", "importlib", "_frozen_importlib", "faultloc_probe", "unittest.")
    places = [
        (frame.f_code.co_filename, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not str(frame.f_globals.get("__name__")).startswith(ours) or files.measured(frame.f_code.co_filename)
    ]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        places.append((error.filename, error.lineno, "<module>"))
    del places[_OUTER_FRAMES:-_INNER_FRAMES]
    return [Frame(files.relative(path), line, name) for path, line, name in reversed(places)]
