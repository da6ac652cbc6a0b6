"""Writes lines to a job's file of events. The harness's `protocol.rs` says what they mean."""

from __future__ import annotations

import os

#: Its name, and then its fields.
Event = tuple[object, ...]

#: These hold only numbers, and there are many of them.
_NUMERIC = ("hit", "condition")


class Writer:
    def __init__(self, folder: str) -> None:
        self.process = os.getpid()
        self.path = os.path.join(folder, "events")

    def write(self, events: list[tuple[object, Event]]) -> None:
        """Each event comes with its scope. All go out in one write, so that no other process's come between."""
        # A test that forks and returns must not report twice.
        if not events or _process_id() != self.process:
            return
        lines = [f"{self.process}\t{scope}\t{_fields(event)}\n" for scope, event in events]
        # It is opened each time, since tests may close descriptors that they do not know.
        descriptor = _open(self.path, os.O_WRONLY | os.O_APPEND)
        try:
            _write(descriptor, "".join(lines).encode(errors="replace"))
        finally:
            _close(descriptor)


# Taken now, since tests and their fixtures replace them with fakes.
_process_id, _open, _write, _close = os.getpid, os.open, os.write, os.close


def _fields(event: Event) -> str:
    return "\t".join(map(str if event[0] in _NUMERIC else _escape, event))


def _escape(field: object) -> str:
    text = "" if field is None else str(field)
    return text.replace("\\", "\\\\").replace("\t", "\\t").replace("\n", "\\n").replace("\r", "\\r")
